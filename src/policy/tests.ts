import type { Problem } from "../config/error.ts";
import { nearest } from "../config/nearest.ts";
import type { PolicyTest } from "../config/policy.ts";
import { namePatterns } from "../config/targets.ts";
import type { Config } from "../config/types.ts";
import { callerNamed, keyNames } from "../config/who.ts";
import { Json } from "../json/json.ts";
import type { Caller } from "../protocol/client.ts";
import { allowlist } from "./allowlists.ts";
import { deniesOutright } from "./match.ts";
import type { Policy } from "./policy.ts";
import { seenNamed } from "./subject.ts";

const STRANGER: Caller = { id: "user:(a stranger)", groups: [] };

export interface TestResults {
  failed: Problem[];
  /** Why each was skipped. Switching a server off, removing a key or stopping a caller must not get the config refused. */
  skipped: string[];
}

/** Runs `policy.tests`. No server is started. */
export function runTests(config: Config, policy: Policy): TestResults {
  const results: TestResults = { failed: [], skipped: [] };
  for (const [index, test] of config.policy.tests.entries()) {
    const { failure, skip } = outcomeOf(config, policy, test);
    if (failure) results.failed.push({ ...test.position, message: `policy.tests[${index}] ${failure}` });
    if (skip) results.skipped.push(`policy.tests[${index}] is skipped, as ${skip}`);
  }
  return results;
}

function outcomeOf(config: Config, policy: Policy, test: PolicyTest): { failure?: string; skip?: string } {
  const primitive = test.tool ? "tools" : test.prompt ? "prompts" : "resources";
  const named = test.tool ?? test.prompt ?? test.resource ?? "";
  for (const server of config.servers) {
    const [name] = namePatterns([named], server.name);
    if (name === undefined) continue;
    if ("unresolved" in server.launch) return { skip: `the server of ${named} lacks a value in its settings.` };
    const definition = Json.of({ annotations: test.annotations });
    const target = {
      server,
      primitive,
      name,
      definition,
      hiddenBy: allowlist(server, primitive)(name, definition),
    } as const;
    const caller = { ...callerNamed(test.as, config.auth), claims: test.claims, project: test.project };
    const missing = missingKey(config, caller);
    if (missing) return { skip: missing };
    const now = test.at ? new Date(test.at) : undefined;
    const { effect, reason } = policy.explain({
      caller,
      target,
      args: Json.of(test.args),
      seen: seenNamed(test.seen),
      now,
    });
    if (effect === test.expect) return {};
    if (effect === "deny" && isStopped(config, policy, caller, now))
      return { skip: `rules deny ${test.as.join(", ")} every tool.` };
    return { failure: `expects ${test.expect} for ${named}, but the decision is ${effect}, by ${reason}.` };
  }
  if (config.disabledServers.some((server) => namePatterns([named], server).length > 0))
    return { skip: `the server of ${named} is disabled.` };
  return { failure: `names ${named}, which is on no server.` };
}

/** A file does not tell a key that was removed from one that is misspelt. */
function missingKey({ auth }: Config, { id }: Caller): string | undefined {
  const keys = keyNames(auth);
  if (!id.startsWith("key:") || keys.includes(id.slice(4))) return undefined;
  const [meant] = nearest(id.slice(4), keys);
  return `${id} is not in auth.keys. ${meant ? `Did you mean "${meant}"?` : "Correct the name, or remove the test."}`;
}

/** Whether rules that single the caller out deny it every tool. A deny for everyone is what tests are there to catch. */
function isStopped({ auth, servers, policy: { tests } }: Config, policy: Policy, caller: Caller, now?: Date): boolean {
  const known = [...keyNames(auth).map((name) => [`key:${name}`]), ...tests.map((test) => test.as)];
  const singling = policy.rules.filter((rule) => {
    const spares = (other: Caller): boolean => !deniesOutright(rule, other, now);
    const byName = spares({ ...caller, id: STRANGER.id });
    // A group that holds every known caller is as good as everyone.
    return byName || (spares(STRANGER) && known.some((who) => spares(callerNamed(who, auth))));
  });
  return policy.shutsOut(caller, servers, now, singling);
}
