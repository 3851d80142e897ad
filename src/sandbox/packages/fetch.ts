import { hash } from "node:crypto";
import { mkdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { runConfined } from "../run.ts";
import type { Confined } from "../spec.ts";
import { npx } from "./npx.ts";
import { uvx } from "./uvx.ts";

const RUNNERS = new Map(Object.entries({ npx, uvx }));
const REFRESH_MS = 24 * 3600_000;
/** Install scripts get none of the server's secrets. */
const FOR_FETCH =
  /^(PATH|HOME|USER|LANG|LC_\w+|XDG_\w+|npm_config_.+|UV_\w+|SSL_CERT_\w+|NODE_\w+_CA\w*|\w+_CA_BUNDLE)$/i;

/** For `npx` and `uvx`, fetches the package in a sandbox of its own, and returns the server set to run offline. */
export async function withPackage(server: Confined, packageDir: string): Promise<Confined> {
  const runner = RUNNERS.get(basename(server.command))?.(server);
  if (!runner) return server;
  const { fetchArgs, registries, settings } = runner;
  const cache = join(packageDir, "cache");
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  const step = (name: "fetch" | "run", env: Record<string, string>, writable: string[]): Confined => {
    // Named by content, since another instance may have the last one mounted.
    const file = join(packageDir, `settings-${hash("sha256", settings[name]).slice(0, 16)}`);
    if (!statSync(file, { throwIfNoEntry: false })) {
      writeFileSync(`${file}.${process.pid}`, settings[name], { mode: 0o600 });
      renameSync(`${file}.${process.pid}`, file);
    }
    const ours = runner.env(cache, file);
    const rest = Object.entries(env).filter(([key]) => !(key.toLowerCase() in ours));
    return {
      ...server,
      env: { ...Object.fromEntries(rest), ...ours },
      program: [...server.program, ...runner.program],
      own: { read: [file], write: [cache, ...writable] },
    };
  };

  const stamp = join(packageDir, `fetched-${hash("sha256", JSON.stringify([fetchArgs, registries])).slice(0, 16)}`);
  const fetchedAt = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs;
  if (fetchArgs && (!fetchedAt || Date.now() - fetchedAt > REFRESH_MS)) {
    const env = Object.fromEntries(Object.entries(server.env).filter(([name]) => FOR_FETCH.test(name)));
    const network = [...new Set(registries.map(hostAndPort))];
    const fetching = { ...step("fetch", env, []), args: fetchArgs, read: [], write: [], network };
    // A registry that is down must not hold up a package that is already here.
    if (fetchedAt) Object.assign(fetching.env, { npm_config_fetch_retries: "0", UV_HTTP_RETRIES: "0" });
    // The server's stdout is for messages only.
    const code = await runConfined(fetching, ["ignore", 2, 2]);
    if (code === 0) writeFileSync(stamp, "");
    else if (!fetchedAt) {
      const failure = `${basename(server.command)} could not fetch the package from ${network.join(" or ")}`;
      throw new Error(`${failure}, which is all that it may reach. The server's log has its output.`);
    }
  }
  return step("run", { ...server.env, ...runner.offlineEnv }, server.own.write);
}

function hostAndPort(url: string): string {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}
