import { baseOf } from "../../config/http.ts";
import { locateConfig } from "../../config/locate.ts";
import type { Config } from "../../config/types.ts";
import { tokensPath } from "../../downstream/auth/tokens.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { queueWrites } from "../../platform/pipes.ts";
import { loadConfig } from "../../runtime/config.ts";
import { stateDir } from "../../state/folder.ts";
import { tuneEngine } from "../engine.ts";
import { hungUp } from "../hang-up.ts";
import { createRuntime, runUntil, stopRequested } from "../lifecycle.ts";
import { complain, count, type Options, print } from "../output.ts";

export interface ServeOptions extends Options {
  host?: string;
  port?: number;
  showSecrets?: boolean;
}

interface Secrets {
  token?: string;
  adminToken?: string;
  dashboard: string;
}

export function serve(options: ServeOptions): Promise<void> {
  return serveConfig(loadConfig(locateConfig(options.config, { workingFolder: true })), options);
}

/** `alongside` runs while it serves, and returns the function that stops it. */
export async function serveConfig(
  config: Config,
  options: ServeOptions,
  alongside?: (gateway: Gateway) => () => void,
): Promise<void> {
  const stop = Promise.race([stopRequested(), hungUp()]);
  if (config.audit.stdout) queueWrites(process.stdout);
  const runtime = await createRuntime(config);
  const { url, token, adminToken, dashboardLink } = await runtime.listen(options);
  tuneEngine();
  // Whatever collects the audit records must get nothing else.
  const [announce, stream] = config.audit.stdout ? [complain, process.stderr] : [print, process.stdout];
  // A file or a pipe may be a log, which more people read than may sign in. So may a container's terminal.
  const shown = options.showSecrets || (stream.isTTY && !process.env.MANIFOLD_HIDE_SECRETS);
  const secrets = shown ? { token, adminToken, dashboard: dashboardLink() } : undefined;
  const tokensFile = token && tokensPath(stateDir());
  announce(options.json ? JSON.stringify({ url, tokensFile, ...secrets }) : welcome(config, url, tokensFile, secrets));
  await runUntil(runtime, stop.then(alongside?.(runtime.gateway)));
}

function welcome({ servers, auth, http }: Config, url: string, tokensFile?: string, secrets?: Secrets): string {
  const headers =
    auth === "none" || auth.oidc ? undefined : { Authorization: `Bearer ${secrets?.token ?? "YOUR_KEY"}` };
  const published = http.publicUrl ? `${baseOf(http.publicUrl)}/mcp` : url;
  const entry = JSON.stringify({ mcpServers: { manifold: { type: "http", url: published, headers } } }, null, 2);
  const lines = [
    `Manifold is serving ${count(servers.length, "server")} at ${url}`,
    `For a client's .mcp.json:\n${entry}`,
  ];
  if (auth !== "none" && auth.oidc?.clientId && http.publicUrl)
    lines.push(`The client at ${auth.oidc.issuer} needs the redirect URI ${baseOf(http.publicUrl)}/oauth/callback`);
  if (secrets) {
    if (tokensFile) lines.push(`Admin token, for /metrics and the dashboard: ${secrets.adminToken}`);
    lines.push(`Dashboard: ${secrets.dashboard}\nThe link signs in once. "manifold dashboard --links" prints another.`);
  } else {
    if (tokensFile) lines.push(`The tokens are in ${tokensFile}. YOUR_KEY is the one named "client".`);
    lines.push('"manifold dashboard --links" prints a link that signs in to the dashboard.');
  }
  return lines.join("\n\n");
}
