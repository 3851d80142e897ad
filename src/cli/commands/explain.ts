import type { Route } from "../../catalog/route.ts";
import { qualify } from "../../catalog/uris.ts";
import { UsageError } from "../../config/error.ts";
import { OwnFilesGuard } from "../../features/own-files/guard.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Json } from "../../json/json.ts";
import { approversOf } from "../../policy/approvers-text.ts";
import { type Effect, seenNamed, type Verdict } from "../../policy/subject.ts";
import type { Client } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { clientAs, type ImpersonatingOptions, withGateway } from "../local-client.ts";
import { EXIT, print, printJson, table } from "../output.ts";
import { readArguments } from "./call.ts";

const MEANING: Record<Effect, string> = {
  allow: "the call goes ahead",
  confirm: "the caller's user is asked first",
  approve: "it waits for approval",
  deny: "the call is refused",
};

/** Says what policy would decide. The servers are started for their lists, and nothing is called. */
export async function explain(
  name: string,
  json: string | undefined,
  options: ImpersonatingOptions & { seen?: string[] },
): Promise<void> {
  const args = await readArguments(json);
  return withGateway(options, async (gateway) => {
    const client = clientAs(options, gateway);
    const { caller } = gateway.operator.viewOf(client);
    const { policy } = gateway.snapshot;
    const seen = (options.seen ?? []).flatMap((list) => list.split(",").flatMap((mark) => mark.trim() || []));
    const unknown = seen.find((mark) => !Object.hasOwn(gateway.config.policy.marks, mark));
    if (unknown) throw new UsageError(`--seen names "${unknown}", which is not in policy.marks.`);
    const route = await find(gateway, client, name);
    const { effect, reason, message, observed, hidden, approveRules } = withOwnFiles(
      policy.explain({ caller, target: route, args, seen: seenNamed(seen) }),
      gateway,
      route,
      args,
    );
    const target = `${route.server.name}/${route.name}`;
    const rules = policy.naming(route).map((rule) => rule.name);
    const approvers =
      effect === "approve" ? approveRules?.map(({ name, approvers }) => ({ rule: name, approvers })) : undefined;
    if (effect === "deny") process.exitCode = EXIT.failed;
    if (options.json) {
      printJson(
        JSON.stringify({ decision: effect, reason, message, approvers, hidden, observed, caller, target, rules }),
      );
      return;
    }
    const rows = [
      ["Decision", `${effect}: ${hidden ? "it is hidden from this caller" : MEANING[effect]}`],
      ["Decided by", reason === "default" ? "policy.default, as no rule matches" : reason],
      ["Message", message],
      ...(approvers ?? []).map(({ rule, approvers }) => ["Approvers", `${approversOf(approvers)}, for ${rule}`]),
      ["Observed", observed?.join(", ")],
      ["Caller", [caller.id, ...caller.groups.map((group) => `group:${group}`)].join(", ")],
      ["Project", caller.project],
      ["Target", target],
      ["Named by", rules.join(", ")],
    ];
    print(table(rows.filter((row): row is string[] => Boolean(row[1]))));
  });
}

function withOwnFiles<V extends Verdict>(verdict: V, { config, stateDir }: Gateway, route: Route, args: Json): V {
  try {
    if (verdict.effect !== "deny") new OwnFilesGuard(config, stateDir).check(route, args);
    return verdict;
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error;
    return { ...verdict, effect: "deny", reason: error.details.reason, message: error.message };
  }
}

/** Takes an exposed name, a rule's `SERVER/NAME`, or a URI. */
async function find(gateway: Gateway, client: Client, name: string): Promise<Route> {
  let miss: GatewayError | undefined;
  for (const primitive of ["tools", "prompts", "resources"] as const) {
    if (primitive === "resources" && !name.includes(":")) break;
    const server = primitive === "resources" && gateway.config.servers.find((each) => name.startsWith(`${each.name}/`));
    const asked = server ? qualify(server.name, name.slice(server.name.length + 1)) : name;
    const found = await gateway.operator.locate(client, primitive, asked);
    if (!(found instanceof GatewayError)) return found;
    miss ??= found;
    const { routes } = await gateway.operator.list(client, primitive);
    const named = [...routes.values()].find((route) => `${route.server.name}/${route.name}` === name);
    if (named) return named;
  }
  throw miss;
}
