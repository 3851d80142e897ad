// Runs the planned entry as its client would, and compares its tools with those of the servers that it replaces.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Profile } from "../../catalog/profile.ts";
import type { Route } from "../../catalog/route.ts";
import { folderOf, projectIn } from "../../config/project.ts";
import type { ServerConfig } from "../../config/types.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import type { Json } from "../../json/json.ts";
import { atOnce } from "../../json/pieces.ts";
import { LOCAL_CALLER } from "../../protocol/client.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { takeSnapshot } from "../../runtime/config.ts";
import { mappingOf } from "../../util/mapping.ts";
import { mapText } from "../clients/dialects.ts";
import { handshakeOf } from "../clients/handshakes.ts";
import { isSearching, type Moved, serversOffered } from "../clients/moved.ts";
import type { InstallPlan } from "../clients/plan.ts";
import { literal } from "../clients/references.ts";
import type { Client } from "../clients/table.ts";
import type { FillResult } from "../fill-cache.ts";
import { inheritedBy, type Launch, launchOf } from "./launch.ts";
import { listEntries } from "./listing.ts";

export interface Proof {
  /** Why the change must not be made. */
  failures: string[];
  notes: string[];
  /** How many tools the client is offered. */
  tools: number;
}

export interface LocalProof extends Proof {
  /** For each of the gateway's servers that was compared, the exposed name of each tool. */
  names: Map<string, Map<string, string>>;
}

const MOST_NAMED = 8;

export async function prove(client: Client, plan: InstallPlan, signal: AbortSignal): Promise<LocalProof> {
  const launch = launchOf(client, plan.entry, plan.project);
  const proof: LocalProof = { failures: [], notes: [], tools: 0, names: new Map() };
  const running = plan.moved.filter(({ imported }) => imported.entry.disabled !== "true" && !imported.unapproved);
  const roots = handshakeOf(client.name).declared.roots ? [launch.cwd] : "none";
  // One after the other: a server that holds a port or a lock cannot run beside a copy of itself.
  const before = await ownTools(client, running, () => roots, signal);
  let results: FillResult[];
  let listed: Set<string>;
  try {
    results = await startServers(client, launch, plan.config.path, signal);
    listed = await firstList(client, launch, roots, signal);
  } catch (error) {
    signal.throwIfAborted();
    const cause = error instanceof GatewayError ? error.withDiagnosis : messageOf(error);
    return { ...proof, failures: [`The gateway does not start as ${client.name} would start it. ${cause}`] };
  }
  proof.tools = listed.size;

  const snapshot = await takeSnapshot(plan.config);
  const project = folderOf(projectIn(launch.cwd, ""));
  const reasonFor = configuredReasons(snapshot, plan.profile, project);
  const offered = serversOffered(plan.config, project);
  const searching = isSearching(plan.config, plan.profile);
  const blamed = new Set<string>();
  for (const [moved, tools] of before) {
    const { name } = moved.listed;
    const section = snapshot.catalog.sections.get(moved.server);
    const result = results.find(({ server }) => server === moved.server);
    if (!section || tools instanceof GatewayError) continue;
    const routes = atOnce(section.entries("tools", tools)).map(({ route }) => route);
    proof.names.set(moved.server, new Map(routes.map((route) => [route.name, route.exposed])));
    const served = new Set(result?.outcome === "up" ? result.tools : []);
    const mustList = !searching && offered.includes(section.server);
    const lacking = routes.filter(
      (route) => !reasonFor(route) && (!served.has(route.name) || (mustList && !listed.has(route.exposed))),
    );
    const rootless = result?.outcome === "up" && lacking.length > 0 && roots !== "none";
    const remaining = rootless ? await withGatewayRoots(client, moved, section.server, signal) : undefined;
    const byRoots = (route: Route): boolean => remaining !== undefined && !remaining.includes(route.name);
    const hidden = Map.groupBy(routes, (route) =>
      lacking.includes(route) && byRoots(route) ? `servers.${moved.server}.roots` : reasonFor(route),
    );
    for (const [reason, some] of hidden)
      if (reason) proof.notes.push(`${name}: "${reason}" in the config hides ${namesOf(some)}.`);
    const missing = lacking.filter((route) => !byRoots(route));
    if (missing.length === 0) continue;
    blamed.add(moved.server);
    proof.failures.push(`${name} would lose ${namesOf(missing)}. ${causeOf(result, missing, client)}`);
  }
  for (const result of results) {
    if (result.outcome === "up" || blamed.has(result.server)) continue;
    const wasDown = [...before].some(
      ([{ server }, tools]) => server === result.server && tools instanceof GatewayError,
    );
    const either = wasDown && result.outcome === "failed" ? ` It does not work in ${client.name} either.` : "";
    proof.notes.push(result.message + either);
  }
  return proof;
}

/** Starts the client's own entries, with the variables that they get from it. */
async function ownTools(
  client: Client,
  servers: Moved[],
  rootsOf: () => string[] | "none",
  signal: AbortSignal,
): Promise<Map<Moved, readonly Json[] | GatewayError>> {
  const plain = Object.entries(inheritedBy(client)).filter(([name]) => /^\w+$/.test(name));
  const inherited = mapText(Object.fromEntries(plain), literal);
  const entries = servers.map(({ imported: { entry } }, at) => {
    const env = entry.command ? { ...inherited, ...mappingOf(entry.env) } : undefined;
    return [`s${at}`, { ...entry, env, projects: undefined, roots: mapText(rootsOf(), literal) }];
  });
  const listed = await listEntries(client.name, Object.fromEntries(entries), signal);
  return new Map(servers.map((moved, at) => [moved, listed.get(`s${at}`) ?? []]));
}

/** Some servers have a tool only for a client with roots, which the gateway's `roots` may keep from them. */
async function withGatewayRoots(
  client: Client,
  moved: Moved,
  { roots }: ServerConfig,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const tools = roots === "client" ? undefined : (await ownTools(client, [moved], () => roots, signal)).get(moved);
  return tools && !(tools instanceof GatewayError) ? tools.map(nameOf) : undefined;
}

/** A launch would answer from the cache, so the servers are first started for real, in the entry's environment. */
async function startServers(
  client: Client,
  { command, args, cwd, env }: Launch,
  config: string,
  signal: AbortSignal,
): Promise<FillResult[]> {
  const words = [...args.slice(0, args.indexOf("stdio")), "list-servers", client.name, "-c", config];
  const run = promisify(execFile)(command, words, { cwd, env, signal, maxBuffer: 2 ** 28 });
  const { stdout } = await run.catch((error) => {
    throw new Error(String(error.stderr ?? "").trim() || messageOf(error));
  });
  return JSON.parse(stdout);
}

async function firstList(client: Client, launch: Launch, roots: unknown, signal: AbortSignal): Promise<Set<string>> {
  const env = Object.fromEntries(Object.entries(launch.env).filter(([name]) => /^\w+$/.test(name)));
  const manifold = { ...mapText({ ...launch, env, roots }, literal), protocol: handshakeOf(client.name).era };
  const tools = (await listEntries(client.name, { manifold }, signal)).get("manifold") ?? [];
  if (tools instanceof GatewayError) throw tools;
  return new Set(tools.map(nameOf));
}

/** The setting that keeps a tool from this client, if one does. */
function configuredReasons(
  { config, policy }: Snapshot,
  profile: string | undefined,
  project: string | undefined,
): (route: Route) => string | undefined {
  const chosen = new Profile(profile, config);
  return (route) => route.hiddenBy ?? policy.hides({ ...LOCAL_CALLER, project }, route) ?? chosen.hides(route);
}

function causeOf(result: FillResult | undefined, missing: Route[], client: Client): string {
  const advice = `If it reads a variable that ${client.name} passes on, name that in its env in the gateway's config.`;
  if (!result) return `The gateway does not run it for ${client.name}.`;
  if (result.outcome !== "up") return `${result.message} ${advice}`;
  return missing.every(({ name }) => result.tools.includes(name))
    ? "The server has them, but they are not in the gateway's first list. Run `manifold doctor`."
    : `The gateway's copy starts, but does not list them. ${advice}`;
}

const nameOf = (tool: Json): string => tool.get("name")?.string ?? "";

function namesOf(routes: Route[]): string {
  const named = routes.slice(0, MOST_NAMED).map(({ name }) => name);
  return named.join(", ") + (routes.length > named.length ? ` and ${routes.length - named.length} more` : "");
}
