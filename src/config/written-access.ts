// The keys, admins, approvers and identity provider of a config that is refused. What it no longer names must be revoked all the same.
import * as z from "zod";
import { configText, readRoot } from "./load.ts";
import type { RuleConfig } from "./policy.ts";
import { type ApiKey, AUTH_SETTINGS, keySchema } from "./schema/auth.ts";
import { allowSchema } from "./schema/oidc.ts";
import { approverList } from "./schema/policy.ts";
import { Section } from "./section.ts";
import type { Mapping, Setting } from "./setting.ts";
import { Source } from "./source.ts";
import type { AuthConfig, OidcConfig } from "./types.ts";

/** A member is undefined where the file does not tell. */
export interface WrittenAccess {
  /** An entry that is itself faulty has only its name. */
  keys?: (Pick<ApiKey, "name"> & Partial<ApiKey>)[];
  admins?: string[];
  /** By rule, for those that say who their approvers are. */
  approvers?: Map<string, readonly string[]>;
  oidc?: Partial<Pick<OidcConfig, "issuer" | "audience" | "allow">> | "none";
}

const NOBODY: WrittenAccess = { keys: [], admins: [], oidc: "none" };

export function accessOf(auth: AuthConfig, rules: readonly RuleConfig[] = []): WrittenAccess {
  const approvers = new Map(rules.map(({ name, approvers = [] }) => [name, approvers]));
  return auth === "none"
    ? NOBODY
    : { keys: auth.keys ?? [], admins: auth.admins, approvers, oidc: auth.oidc ?? "none" };
}

/** Reads only `auth` and `approvers` from a file that does not load. An empty or garbled one removes nobody. */
export function readAccess(path: string, env: NodeJS.ProcessEnv = process.env): WrittenAccess {
  try {
    const source = new Source(configText(path), path, env);
    const root = readRoot(source);
    const auth = memberOf(root, "auth")?.value;
    // Deleting its last setting leaves `auth` with no value, but so does a slip in indentation.
    if (auth === "none" || (auth === null && !AUTH_SETTINGS.some((name) => memberOf(root, name)))) return NOBODY;
    if (!(auth instanceof Map)) return {};
    const parse = <T>(setting: Setting | undefined, schema: z.ZodType<T>): T | undefined =>
      setting && new Section(source, setting, []).parse(schema);
    const keyOf = (item: Setting): NonNullable<WrittenAccess["keys"]>[number] | undefined => {
      const name = parse(memberOf(item, "name"), z.string());
      return parse(item, keySchema) ?? (name === undefined ? undefined : { name });
    };
    const oidc = auth.get("oidc");
    const oidcText = (name: string): string | undefined => oidc && parse(memberOf(oidc, name), z.string());
    const allow = oidc && parse(memberOf(oidc, "allow"), allowSchema);
    const policy = memberOf(root, "policy");
    const rules = policy && memberOf(policy, "rules")?.value;
    const approvers = new Map<string, string[]>();
    for (const rule of Array.isArray(rules) ? rules : []) {
      const name = parse(memberOf(rule, "name"), z.string());
      const named = parse(memberOf(rule, "approvers"), approverList);
      if (name && named) approvers.set(name, named);
    }
    return {
      approvers,
      keys: listOf(auth, "keys", keyOf),
      admins: listOf(auth, "admins", (item) => parse(item, z.string())),
      oidc: isGone(auth, "oidc") ? "none" : { issuer: oidcText("issuer"), audience: oidcText("audience"), allow },
    };
  } catch {
    return {};
  }
}

function memberOf({ value }: Setting, key: string): Setting | undefined {
  return value instanceof Map ? value.get(key) : undefined;
}

/** A setting that seems to be gone may only be misspelt. */
function isGone(auth: Mapping, key: string): boolean {
  return auth.has(key) ? auth.get(key)?.value === null : auth.keys().every((name) => AUTH_SETTINGS.includes(name));
}

function listOf<T>(auth: Mapping, key: string, read: (item: Setting) => T | undefined): T[] | undefined {
  const items = isGone(auth, key) ? [] : auth.get(key)?.value;
  return Array.isArray(items) ? items.flatMap((item) => read(item) ?? []) : undefined;
}
