// Caller patterns that match nobody. These never stop a config from loading, since revoking a key may leave its name behind.
import type { Config } from "../../config/types.ts";
import { keyNames } from "../../config/who.ts";
import { scopesOf } from "../../features/name-check/scopes.ts";
import { sharedWith } from "../../upstream/oauth/sharing.ts";
import { didYouMean, type Finding } from "./finding.ts";

export function* callerFindings(config: Config): Generator<Finding> {
  const auth = config.auth === "none" ? { keys: [], admins: [], scrapers: [] } : config.auth;
  const keys = keyNames(config.auth);
  if (config.auth !== "none" && keys.length === 0 && !auth.oidc) {
    const fix = "Add a key with `manifold key NAME`, or remove auth.keys to use the generated tokens.";
    yield { level: "warning", message: "auth.keys is empty, so no client can connect over HTTP.", fix };
  }
  /** Each list's title, its callers, and those of them whom it restricts. */
  const lists: [string, string[], string[]][] = [
    ["auth.admins", auth.admins, []],
    ["auth.scrapers", auth.scrapers, []],
    ...config.servers.map((server): [string, string[], string[]] => [
      `servers.${server.name}.oauth.sharedWith`,
      sharedWith(server),
      [],
    ]),
    ...config.policy.rules.map(({ name, approvers = [] }): [string, string[], string[]] => [
      `Rule "${name}"`,
      approvers,
      [],
    ]),
    ...scopesOf(config).map(([title, { who = [], except = [], effect }]): [string, string[], string[]] => [
      title,
      [...who, ...except],
      effect === "allow" ? except : who,
    ]),
  ];
  const groups = auth.keys?.flatMap((key) => key.groups) ?? [];
  for (const [title, callers, restricted] of lists) {
    for (const caller of new Set(callers)) {
      const [, kind, name = ""] = /^(\w+):(.*)/.exec(caller) ?? [];
      const known = kind === "key" ? keys : kind === "group" ? groups : [];
      if (!kind || known.includes(name)) continue;
      // A near miss only warns: `key:ci-2` beside `ci-1` may have been revoked, or be yet to come.
      const finding = (why: string, fix: string): Finding => ({
        level: name.includes("*") && restricted.includes(caller) ? "error" : "warning",
        message: `${title} names ${caller}, ${why}.`,
        fix,
      });
      if (name.includes("*")) yield finding('where "*" is no wildcard', `Name each ${kind}, unless that is its name.`);
      else if (kind === "key") yield finding("which is not in auth.keys", didYouMean(name, known));
      // Only the provider knows its users and groups.
      else if (!auth.oidc) yield finding("which no key matches, and there is no auth.oidc", didYouMean(name, known));
    }
  }
}
