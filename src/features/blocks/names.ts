import { nearest } from "../../config/nearest.ts";
import { who as whoSchema } from "../../config/schema/who.ts";
import type { WrittenAccess } from "../../config/written-access.ts";

/** Why this is no way to name a caller, if it is not. */
export function malformedName(who: string): string | undefined {
  if (whoSchema.safeParse(who).success && who.includes(":")) return undefined;
  return "Name a caller as key:NAME, user:SUB, email:ADDRESS or group:NAME.";
}

/** Why a block of `who` would stop nobody, if the config shows that. It cannot show who exists at an identity provider. */
export function unknownName(who: string, { keys, oidc }: WrittenAccess): string | undefined {
  const isKey = who.startsWith("key:");
  if (!keys || (!isKey && oidc !== "none")) return undefined;
  const usesGenerated = keys.length === 0 && oidc === "none";
  const known = usesGenerated ? ["key:client", "key:admin"] : keys.map(({ name }) => `key:${name}`);
  if (!isKey) known.push(...keys.flatMap(({ groups = [] }) => groups.map((group) => `group:${group}`)));
  // An entry that could not be read may be in any group.
  if (known.includes(who) || (who.startsWith("group:") && keys.some(({ groups }) => !groups))) return undefined;
  const byName = new Map(known.map((each) => [nameIn(each), each]));
  const [meant] = nearest(nameIn(who), byName.keys());
  const cause = isKey ? "the config has no such key" : "it matches no key, and the config has no auth.oidc";
  const hint = meant ? ` Did you mean "${byName.get(meant)}"?` : "";
  return `The block of ${who} was refused: ${cause}.${hint} If another replica or config has it, use "manifold block --force".`;
}

function nameIn(who: string): string {
  return who.slice(who.indexOf(":") + 1);
}
