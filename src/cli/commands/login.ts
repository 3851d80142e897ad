import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { AdminClient } from "../../admin/client.ts";
import { UsageError } from "../../config/error.ts";
import { locateConfig } from "../../config/locate.ts";
import type { Config, HttpLaunch } from "../../config/types.ts";
import { browserOpener } from "../../platform/programs.ts";
import { messageOf } from "../../protocol/errors.ts";
import { loadConfig } from "../../runtime/config.ts";
import { stateDir } from "../../state/folder.ts";
import { Keyring } from "../../state/keyring.ts";
import { GatewayStorage } from "../../state/records/storage.ts";
import { connectorFor } from "../../upstream/connectors/index.ts";
import { LinkRecords, ownerOf } from "../../upstream/oauth/links/records.ts";
import { unlink } from "../../upstream/oauth/links/unlink.ts";
import type { Login, Stored } from "../../upstream/oauth/login-store.ts";
import { TokenFile } from "../../upstream/oauth/token-file.ts";
import { complain, type Options, print, printJson } from "../output.ts";

type LoginOptions = Options & { as?: string | undefined };

export async function login(name: string, options: LoginOptions & { browser: boolean }): Promise<void> {
  const config = configOf(options);
  const launch = remote(name, config);
  if (launch.headers.authorization) {
    throw new UsageError(`Server "${name}" has its credentials in the config. Remove them to log in instead.`);
  }
  if (launch.oauth?.grant === "client_credentials") {
    throw new UsageError(`Server "${name}" uses ${launch.oauth.grant}, which needs no login.`);
  }
  if (options.as !== undefined) return link(name, options.as, config, options.browser, options);
  const file = tokenFile(launch, config);
  const earlier = await file.read().catch((thrown) => {
    throw new Error(`${messageOf(thrown)} "manifold logout" deletes it.`);
  });
  const login = await logInWithBrowser(name, launch, earlier, options.browser);
  await file.update(() => ({ login }));
  await tellGateways();
  const { metadata, scope } = login;
  if (options.json) printJson(JSON.stringify({ server: name, issuer: metadata.issuer, scope }));
  else if (launch.oauth?.grant === "token_exchange") {
    print(`Logged in to "${name}" through ${metadata.issuer}. Only "manifold lock" and "doctor" use this login.`);
  } else {
    print(`Logged in to "${name}" through ${metadata.issuer}. Running gateways take this up by themselves.`);
    print("Callers with a key or an OIDC token can use this login only if the server's oauth.sharedWith names them.");
  }
}

export async function logout(name: string, options: LoginOptions): Promise<void> {
  const config = configOf(options);
  const { as: who } = options;
  if (who === undefined) {
    await tokenFile(remote(name, config), config).remove();
    await tellGateways();
    return options.json ? printJson(JSON.stringify({ server: name })) : print(`Logged out of "${name}".`);
  }
  // Neither the caller nor the server need still be in the config.
  const target = { owner: ownerOf(callerId(who), config.auth), name, servers: config.servers };
  const done = await withLinks(config, (records) => unlink(records, target));
  await tellGateways(who);
  if (options.json)
    printJson(JSON.stringify({ server: name, who, unlinked: done !== undefined, revoked: done?.revoked === true }));
  else if (!done) print(`${who} has no linked account at "${name}".`);
  else
    print(
      `Unlinked the account of ${who} at "${name}". Its provider ${done.revoked ? "revoked" : "did not revoke"} the tokens.`,
    );
}

async function link(name: string, who: string, config: Config, browser: boolean, { json }: Options): Promise<void> {
  const { auth } = config;
  const launch = remote(name, config);
  const owner = ownerOf(callerId(who), auth);
  if (launch.oauth?.grant === "token_exchange") {
    throw new UsageError(`Server "${name}" uses token_exchange, so its callers link no account.`);
  }
  const isKnown =
    auth !== "none" && (who.startsWith("user:") ? auth.oidc : auth.keys?.some((key) => `key:${key.name}` === who));
  if (!isKnown)
    throw new UsageError(`${who} is not a caller here. A key must be in auth.keys, and a user needs auth.oidc.`);
  const earlier = await withLinks(config, (records) => records.get(owner, launch));
  const login = await logInWithBrowser(name, launch, earlier ?? {}, browser);
  await withLinks(config, (records) => records.put(owner, launch, { login, server: name }));
  await tellGateways(who);
  const { issuer } = login.metadata;
  if (json) printJson(JSON.stringify({ server: name, who, issuer, scope: login.scope }));
  else
    print(`Linked an account at "${name}" for ${who}, through ${issuer}. Running gateways take this up by themselves.`);
}

/** Gateways poll for logins, which would leave the old one in use for a moment after the command has returned. */
async function tellGateways(who = ""): Promise<void> {
  const path = `/api/logins/reread?${new URLSearchParams({ who })}`;
  const asked = (await AdminClient.local(stateDir())).map((gateway) =>
    gateway
      .send("POST", path)
      .catch((error) => complain(`${gateway.name} may take a moment to notice this. ${messageOf(error)}`)),
  );
  await Promise.all(asked);
}

function callerId(who: string): string {
  if (/^(key|user):./.test(who)) return who;
  throw new UsageError("--as takes one caller: key:NAME or user:SUB.");
}

/** The links in the replicas' Redis, or else in the state folder. */
async function withLinks<T>(config: Config, work: (records: LinkRecords) => Promise<T>): Promise<T> {
  using store =
    config.cluster && (await (await import("../../cluster/store-client.ts")).connectToStore(config.cluster));
  return await work(new LinkRecords(new GatewayStorage(() => config, stateDir(), store)));
}

function tokenFile(launch: HttpLaunch, config: Config): TokenFile {
  return new TokenFile(stateDir(), launch, () => Keyring.of(config, stateDir()));
}

async function logInWithBrowser(name: string, launch: HttpLaunch, earlier: Stored, browser: boolean): Promise<Login> {
  const { logIn } = await import("../../upstream/oauth/login.ts");
  return logIn(launch, earlier, (authorization, callback) => {
    complain(`To log in to "${name}", open this address:\n\n  ${authorization.href}\n`);
    complain("If the browser is on another machine, it ends at a page that does not load. Paste that address here.");
    if (browser) openBrowser(callback.shortcutTo(authorization));
    createInterface(process.stdin).on("line", (line) => {
      if (line.trim() && !callback.paste(line))
        complain("That is not where this login ended. Paste the whole address.");
    });
  });
}

function configOf(options: Options): Config {
  return loadConfig(locateConfig(options.config, { workingFolder: true }));
}

function remote(name: string, { servers }: Config): HttpLaunch {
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
