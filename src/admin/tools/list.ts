// One process's tools, as a chosen caller meets them. Every verdict is that of a `View`, as for a real request.
import { hash } from "node:crypto";
import { bounded } from "../../audit/records.ts";
import type { Route } from "../../catalog/route.ts";
import { EFFECTS } from "../../config/schema/policy.ts";
import { callerNamed, keyNames } from "../../config/who.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { View } from "../../gateway/view.ts";
import { inTurns, mapInSlices } from "../../json/pieces.ts";
import { toJson } from "../../json/splice.ts";
import { LOCAL_CALLER } from "../../protocol/client.ts";
import { redactData } from "../../secrets/redact-json.ts";
import type { RuleSummary, ToolDetail, ToolList, ToolSummary } from "../model.ts";
import { type AdminRoute, ApiError, queryOf } from "../route.ts";
import { describe, type KnownTool, knownTools } from "./known.ts";
import { type ToolsQuery, toolQuery, toolsQuery } from "./query.ts";

const SUMMARY_LENGTH = 120;

export type OwnToolList = Omit<ToolList, "tools"> & { version: string; tools: ToolSummary[] };

export function toolRoutes(gateway: Gateway): AdminRoute[] {
  return [
    { method: "GET", path: "/api/tools", answer: (request) => toolList(gateway, queryOf(request, toolsQuery)) },
    { method: "GET", path: "/api/tool", answer: (request) => toolDetail(gateway, queryOf(request, toolQuery)) },
  ];
}

async function toolList(gateway: Gateway, query: ToolsQuery): Promise<OwnToolList | { version: string }> {
  const { view, as, tools, held, version: known } = await toolsFor(gateway, query);
  const version = hash(
    "sha256",
    JSON.stringify([known, as, view.caller, query.profile, query.q, [...view.builtIns.keys()]]),
  );
  if (version === query.version) return { version };
  const words = query.q.toLowerCase().split(/\s+/).filter(Boolean);
  const found = mapInSlices(tools, (known) => {
    const tool = summaryOf(known, view);
    const state = tool.hiddenBy ? `hidden by ${tool.hiddenBy}` : tool.name;
    const text = words.length > 0 ? `${tool.server}/${tool.tool} ${state} ${known.description}`.toLowerCase() : "";
    return words.every((word) => text.includes(word)) ? [tool] : [];
  });
  const { path, profiles, policy } = view.snapshot.config;
  const named = policy.rules.flatMap(({ who, except }) => [...who, ...except]).filter((one) => !one.includes("*"));
  return {
    version,
    tools: (await inTurns(found)).flat(),
    held: held.map((change) => ({ ...change, config: path })),
    as: [as.join(", ")],
    callers: [...ownCallers(gateway), ...named],
    profiles: [...profiles.keys()],
  };
}

async function toolDetail(
  gateway: Gateway,
  query: ToolsQuery & { server: string; tool: string },
): Promise<Omit<ToolDetail, "process">> {
  const { view, tools } = await toolsFor(gateway, query);
  const known = tools.find(({ server, tool }) => server === query.server && tool === query.tool);
  if (!known) throw new ApiError(404, "No such tool is known. Its server may have changed its list.");
  return {
    ...summaryOf(known, view),
    definition: redactData(toJson(known.listed), (text) => gateway.operator.scrub(known.server, text)).text,
    rules: known.route ? rulesNaming(known.route, view) : [],
    default: view.snapshot.config.policy.default,
    change: known.change,
  };
}

async function toolsFor(gateway: Gateway, { as = ownCallers(gateway).slice(0, 1), profile }: ToolsQuery) {
  const view = await gateway.operator.preview(callerNamed(as, gateway.config.auth), profile);
  const known = await knownTools(gateway, view.caller);
  const builtIns = [...view.builtIns].map(([name, definition]) => describe(gateway, "", name, definition));
  return { ...known, view, as, tools: [...builtIns, ...known.tools] };
}

/** Who can connect to this process. */
function ownCallers({ mode, config: { auth } }: Gateway): string[] {
  if (mode !== "serve" || auth === "none") return [LOCAL_CALLER.id];
  return [...keyNames(auth).map((name) => `key:${name}`), ...(auth.oidc ? [callerNamed([], auth).id] : [])];
}

function summaryOf({ server, tool, route, description, tokens, change }: KnownTool, view: View): ToolSummary {
  const hiddenBy = route && whatHides(route, view);
  const bySearch = (route && !hiddenBy && !view.isListed(route)) || undefined;
  return {
    server,
    tool,
    name: hiddenBy ? null : (route?.exposed ?? tool),
    hiddenBy,
    bySearch,
    summary: bounded(description, SUMMARY_LENGTH),
    tokens: hiddenBy || bySearch ? 0 : tokens,
    held: change?.kind,
  };
}

/** Puts the audit log's reason in words. */
function whatHides(route: Route, view: View): string | undefined {
  if (!view.offered.has(route.server.name)) return "projects";
  const reason = view.hides(route);
  if (!reason) return undefined;
  if (route.hiddenBy) return reason.replace(/^lock:(.*)/, "the lock ($1)");
  if (reason === view.profile.hides(route)) return `profile ${view.profile.name}`;
  return reason === "default" ? "policy.default" : `rule ${reason}`;
}

function rulesNaming(route: Route, { snapshot }: View): RuleSummary[] {
  return snapshot.policy
    .naming(route)
    .map(({ name, effect, who, except, approvers, when, message, observe }) => ({
      name,
      effect,
      who,
      except,
      approvers,
      when,
      message,
      observe,
    }))
    .sort((one, other) => EFFECTS.indexOf(other.effect) - EFFECTS.indexOf(one.effect));
}
