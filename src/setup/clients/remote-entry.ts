// The entry for a team's gateway, which `install --url` adds beside the client's own servers.
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../../config/error.ts";
import { isLoopback } from "../../config/schema/values.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { mappingOf } from "../../util/mapping.ts";
import { listEntries } from "../proof/listing.ts";
import type { Proof } from "../proof/proof.ts";
import { changeOf, entryAt } from "./change.ts";
import { type Entry, without } from "./dialects.ts";
import { editorFor } from "./formats.ts";
import { OWN_NAME } from "./limits/limit.ts";
import { checkAllowed, filesOf, type Plan } from "./plan.ts";
import { literal } from "./references.ts";
import type { Client } from "./table.ts";

const TOKEN = "MANIFOLD_TOKEN";
const ADDRESS_KEYS = ["url", "serverUrl", "httpUrl"];

interface Shape {
  key?: string;
  type?: string;
  /** How the entry reads the token from its variable. Absent: it cannot. */
  token?: Entry;
}

const bearer = (reference: string): Entry => ({ headers: { Authorization: `Bearer ${reference}` } });
const inEditors = bearer(`\${env:${TOKEN}}`);

/** Claude Desktop's file takes no remote servers. */
const SHAPES: Record<string, Shape> = {
  "claude-code": { type: "http", token: bearer(`\${${TOKEN}}`) },
  cursor: { token: inEditors },
  vscode: { type: "http", token: inEditors },
  windsurf: { key: "serverUrl", token: inEditors },
  gemini: { key: "httpUrl", token: bearer(`\${${TOKEN}}`) },
  codex: { token: { bearer_token_env_var: TOKEN } },
  zed: {},
  cline: { type: "streamableHttp", token: inEditors },
  roo: { type: "streamable-http", token: inEditors },
  opencode: { type: "remote", token: bearer(`{env:${TOKEN}}`) },
  inspector: { type: "streamable-http" },
};

/** The MCP endpoint of a gateway, or of one of its profiles. */
export function endpointOf(given: string, profile: string | undefined): string {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol)) throw new UsageError("--url takes an http or https address.");
  if (url.username || url.password || url.search || url.hash)
    throw new UsageError(`--url takes an address with no password or query. Put the token in ${TOKEN}.`);
  const path = url.pathname.replace(/\/+$/, "") || "/mcp";
  const full = profile === undefined ? path : `${path}/${encodeURIComponent(profile)}`;
  // To some clients, `$` begins a variable.
  return url.origin + full.replaceAll("$", "%24");
}

export function planRemote(client: Client, url: string, only?: string): Plan {
  const shape = SHAPES[client.name];
  const hasToken = Boolean(process.env[TOKEN]);
  if (!shape || (hasToken && !shape.token)) {
    const lack = shape ? `cannot read ${TOKEN}, and a token is never written to its file` : "takes no URL in its file";
    throw new UsageError(
      `${client.name} ${lack}. Add the URL to your own config as a server, and install without --url.`,
    );
  }
  const { read, targets } = filesOf(client, only);
  const plan: Plan = { changes: [], warnings: [] };
  for (const { path, text, list } of read.filter((file) => targets.includes(file.path))) {
    // An entry that starts the user's own gateway stays, with its servers.
    const name = mappingOf(entryAt(text, path, [...list, OWN_NAME])).command ? `${OWN_NAME}-team` : OWN_NAME;
    checkAllowed(client, name, { url }, read);
    const keys = [...list, name];
    const earlier = mappingOf(entryAt(text, path, keys));
    // What the user has allowed or sent to one address is not for another.
    const kept = ADDRESS_KEYS.some((key) => earlier[key] === url) ? without(earlier, ADDRESS_KEYS) : {};
    const { type, key = "url", token } = shape;
    const entry: Entry = { ...kept, ...(type && { type }), [key]: url, ...(hasToken && token) };
    if (entry.headers) entry.headers = { ...mappingOf(kept.headers), ...mappingOf(entry.headers) };
    plan.entry = entry;
    if (isDeepStrictEqual(entry, earlier)) continue;
    plan.changes.push(changeOf(path, text, [], [{ keys, piece: editorFor(path).render(keys, entry, text) }]));
  }
  const { protocol, hostname } = new URL(url);
  if (hasToken) plan.warnings.push(`${client.name} must have ${TOKEN} in its environment when it starts.`);
  if (hasToken && protocol === "http:" && !isLoopback(hostname))
    throw new UsageError(`${TOKEN} would cross the network unencrypted. Use an https address.`);
  return plan;
}

export async function proveRemote(client: Client, url: string, signal: AbortSignal): Promise<Proof> {
  const token = process.env[TOKEN] ? bearer(`\${${TOKEN}}`) : undefined;
  const listed = await listEntries(client.name, { [OWN_NAME]: { url: literal(url), type: "http", ...token } }, signal);
  const tools = listed.get(OWN_NAME) ?? [];
  if (!(tools instanceof GatewayError)) return { failures: [], notes: [], tools: tools.length };
  const { status } = tools.details;
  if (status === 401 && !token) {
    const advice = `Sign in from ${client.name}, or set ${TOKEN} and run this again.`;
    return { failures: [], notes: [`${url} wants a sign-in. ${advice}`], tools: 0 };
  }
  const refused = token && (status === 401 || status === 403);
  const failure = refused
    ? `${url} refuses the token in ${TOKEN}.`
    : `${url} does not list its tools. ${tools.withDiagnosis}`;
  return { failures: [failure], notes: [], tools: 0 };
}
