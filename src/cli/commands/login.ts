import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { UsageError } from "../../config/error.ts";
import { locateConfig } from "../../config/locate.ts";
import type { HttpLaunch } from "../../config/types.ts";
import { browserOpener } from "../../platform/programs.ts";
import { messageOf } from "../../protocol/errors.ts";
import { loadConfig } from "../../runtime/config.ts";
import { stateDir } from "../../state/folder.ts";
import { connectorFor } from "../../upstream/connectors/index.ts";
import { TokenFile } from "../../upstream/oauth/token-file.ts";
import { complain, type Options, print, printJson } from "../output.ts";

export async function login(name: string, options: Options & { browser: boolean }): Promise<void> {
  const launch = remote(name, options);
  if (launch.headers.authorization) {
    throw new UsageError(`Server "${name}" has its credentials in the config. Remove them to log in instead.`);
  }
  if (launch.oauth?.grant === "client_credentials") {
    throw new UsageError(`Server "${name}" uses ${launch.oauth.grant}, which needs no login.`);
  }
  const file = new TokenFile(stateDir(), launch);
  try {
    file.read();
  } catch (thrown) {
    throw new Error(`${messageOf(thrown)} "manifold logout" deletes it.`);
  }
  const { logIn } = await import("../../upstream/oauth/login.ts");
  const { metadata, scope } = await logIn(launch, file, (authorization, callback) => {
    complain(`To log in to "${name}", open this address:\n\n  ${authorization.href}\n`);
    complain("If the browser is on another machine, it ends at a page that does not load. Paste that address here.");
    if (options.browser) openBrowser(callback.shortcutTo(authorization));
    createInterface(process.stdin).on("line", (line) => {
      if (line.trim() && !callback.paste(line))
        complain("That is not where this login ended. Paste the whole address.");
    });
  });
  if (options.json) printJson(JSON.stringify({ server: name, issuer: metadata.issuer, scope }));
  else if (launch.oauth?.grant === "token_exchange") {
    print(`Logged in to "${name}" through ${metadata.issuer}. Only "manifold lock" and "doctor" use this login.`);
  } else {
    print(`Logged in to "${name}" through ${metadata.issuer}. Running gateways take this up by themselves.`);
    print("Callers with a key or an OIDC token can use this login only if the server's oauth.sharedWith names them.");
  }
}

export async function logout(name: string, options: Options): Promise<void> {
  await new TokenFile(stateDir(), remote(name, options)).remove();
  if (options.json) printJson(JSON.stringify({ server: name }));
  else print(`Logged out of "${name}".`);
}

function remote(name: string, options: Options): HttpLaunch {
  const { servers } = loadConfig(locateConfig(options.config, { workingFolder: true }));
  const server = servers.find((each) => each.name === name);
  const launch = server && connectorFor(server).remote;
  if (launch) return launch;
  if (server?.launch.kind === "stdio" && server.launch.unresolved) throw new UsageError(server.launch.unresolved);
  const names = servers.filter((each) => connectorFor(each).remote).map((each) => each.name);
  const others = names.length > 0 ? ` These have one: ${names.join(", ")}.` : "";
  throw new UsageError(`The config has no server "${name}" with a url.${others}`);
}

/** Failure is no matter: the address has been printed. */
function openBrowser(url: string): void {
  spawn(browserOpener(), [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
