// Who must agree to a call. Each matching `approve` rule asks for one role, and the call needs them all.
import type { RuleConfig } from "../config/policy.ts";
import { isAmong } from "../config/who.ts";
import type { Caller } from "../protocol/client.ts";
import type { Verdict } from "./subject.ts";

/** The role that a rule without `approvers` asks for. */
export const ADMINS = "admins";

export function roleOf({ name, approvers }: Pick<RuleConfig, "name" | "approvers">): string {
  return approvers ? `rule:${name}` : ADMINS;
}

export function rolesNeeded({ approveRules = [] }: Verdict): string[] {
  return [...new Set(approveRules.map(roleOf))].sort();
}

/** The roles that rules give a caller by naming it in `approvers`. A group that is in doubt gives none. */
export function approverRoles(rules: readonly RuleConfig[], caller: Caller): string[] {
  return rules.filter(({ approvers, observe }) => approvers && !observe && isAmong(caller, approvers)).map(roleOf);
}
