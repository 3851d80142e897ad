// Callers that nobody can be. These never stop a config from loading, since revoking a key may leave its name behind.
import type { Config } from "../config/types.ts";
import { type Finding, respelling } from "./finding.ts";
import { scopesOf } from "./scopes.ts";

export function* callerFindings(config: Config): Generator<Finding> {
  const auth = config.auth === "none" ? { keys: [], admins: [], scrapers: [] } : config.auth;
  const keys = auth.keys?.map(({ name }) => name) ?? (auth.oidc ? [] : ["client", "admin"]);
  if (config.auth !== "none" && keys.length === 0 && !auth.oidc) {
    const fix = "Add a key with `manifold key NAME`, or remove auth.keys to use the generated tokens.";
    yield { level: "warning", message: "auth.keys is empty, so no client can connect over HTTP.", fix };
  }
  const lists: [string, string[]][] = [
    ["auth.admins", auth.admins],
    ["auth.scrapers", auth.scrapers],
    ...scopesOf(config).map(([title, { who = [], except = [] }]): [string, string[]] => [title, [...who, ...except]]),
  ];
  for (const [title, callers] of lists) {
    for (const caller of new Set(callers)) {
      if (!caller.startsWith("key:") || keys.includes(caller.slice(4))) continue;
      const message = `${title} names ${caller}, which is not in auth.keys.`;
      yield { level: "warning", message, fix: respelling(caller.slice(4), keys) };
    }
  }
}
