// Who must agree to a call. Each matching `approve` rule asks for one role, and the call needs them all.
import type { RuleConfig } from "../config/policy.ts";
import type { Verdict } from "./subject.ts";

/** The role that a rule without `approvers` asks for. */
export const ADMINS = "admins";

export function roleOf({ name, approvers }: Pick<RuleConfig, "name" | "approvers">): string {
  return approvers ? `rule:${name}` : ADMINS;
}

export function rolesNeeded({ approveRules = [] }: Verdict): string[] {
  return [...new Set(approveRules.map(roleOf))].sort();
}
