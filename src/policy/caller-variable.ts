import type { Caller } from "../protocol/client.ts";

const variables = new WeakMap<Caller, object>();

/** `caller` in a condition. `groups` is read only if the condition gets to it, since it throws where they are unknown. */
export function callerVariable(caller: Caller): object {
  return variables.getOrInsertComputed(caller, () => ({
    id: caller.id,
    get groups(): readonly string[] {
      return caller.groups;
    },
    email: caller.email ?? "",
    claims: caller.claims ?? {},
    project: caller.project ?? "",
  }));
}
