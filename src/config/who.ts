import type { Caller } from "../protocol/client.ts";
import { glob, type Matcher } from "./patterns.ts";
import type { AuthConfig } from "./types.ts";

const emailPatterns = new Map<string, Matcher>();
const emailPattern = (who: string): Matcher => glob(foldEmail(who.slice("email:".length)));

/** Only ASCII, since Unicode would fold the Kelvin sign in one address to the "k" of another. */
export function foldEmail(email: string): string {
  return email.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

type Scope = Record<"who" | "except", readonly string[]>;

/** Whether a caller is surely one of `*`, `local`, `key:NAME`, `user:SUB`, `email:PATTERN` or `group:NAME`. For what grants. */
export function isAmong(caller: Caller, who: readonly string[]): boolean {
  return membership(caller, who) === true;
}

/** "maybe" where it depends on a group that the caller only `mayBeIn`. */
export function membership(caller: Caller, who: readonly string[]): boolean | "maybe" {
  const { id, email, groups, groupDoubt } = caller;
  let maybe = false;
  for (const one of who) {
    if (one === "*" || one === id) return true;
    if (email && one.startsWith("email:") && emailPatterns.getOrInsertComputed(one, emailPattern)(email)) return true;
    if (!one.startsWith("group:")) continue;
    const name = one.slice(6);
    if (groups.includes(name)) return true;
    maybe ||= mayBeIn(caller, name);
  }
  if (!maybe) return false;
  groupDoubt?.report();
  return "maybe";
}

/** Whether the caller has this group in any letter case, or its token leaves that open. Not for what grants. */
export function mayBeIn({ groups, groupDoubt }: Caller, name: string): boolean {
  if (hasInAnyCase(groups, name)) return true;
  if (!groupDoubt) return false;
  const { possible, joined } = groupDoubt;
  if (possible === "any" || hasInAnyCase(possible, name)) return true;
  return joined !== undefined && spaced(joined).includes(spaced(name));
}

function hasInAnyCase(names: readonly string[], name: string): boolean {
  return names.some((one) => one.length === name.length && one.toLowerCase() === name.toLowerCase());
}

/** The words of a group's name, or of several names in one string. */
export function wordsOf(names: string): string[] {
  return names.split(/[\s/=\\,;:|[\]"']+/).filter(Boolean);
}

function spaced(names: string): string {
  return ` ${wordsOf(names.toLowerCase()).join(" ")} `;
}

export function scopeMatch({ who, except }: Scope, caller: Caller): boolean | "maybe" {
  const named = membership(caller, who);
  if (!named) return false;
  const excepted = membership(caller, except);
  return excepted === "maybe" ? excepted : !excepted && named;
}

/** Whether a restriction applies. It does in case of doubt, so this must not decide what grants. */
export function appliesTo(scope: Scope, caller: Caller): boolean {
  return scopeMatch(scope, caller) !== false;
}

/** The caller that a list such as `key:ci, group:bots` describes. A key brings the groups that the config gives it. */
export function callerNamed(who: readonly string[], auth: AuthConfig): Caller {
  const id = who.find((one) => one !== "*" && !/^(group|email):/.test(one)) ?? "user:(anyone)";
  const email = who.find((one) => one.startsWith("email:"))?.slice(6);
  const key = auth === "none" ? undefined : auth.keys?.find(({ name }) => `key:${name}` === id);
  const groups = who.filter((one) => one.startsWith("group:")).map((one) => one.slice(6));
  const generated = usesGeneratedTokens(auth) && (id === "key:client" || id === "key:admin");
  return {
    id,
    groups: [...(key?.groups ?? []), ...groups],
    ...(email && { email: foldEmail(email) }),
    ...(generated && { generated }),
  };
}

export function usesGeneratedTokens(auth: AuthConfig): boolean {
  return auth !== "none" && !auth.keys && !auth.oidc;
}

/** The names of the keys that can connect. */
export function keyNames(auth: AuthConfig): string[] {
  if (usesGeneratedTokens(auth)) return ["client", "admin"];
  return auth === "none" ? [] : [...new Set(auth.keys?.map(({ name }) => name))];
}
