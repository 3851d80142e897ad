import type { ServerCall } from "../../gateway/call-context.ts";
import { notFound } from "../../gateway/failures.ts";
import { Json } from "../../json/json.ts";
import { possiblyAmong } from "../../policy/uris.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { failed, type Outcome } from "../../protocol/outcome.ts";
import { bytesOf, digestOf, filesOf, GET_SKILL, MANIFEST, rootOf, SKILL_SCHEME } from "../../protocol/skills.ts";
import { offers } from "../../upstream/lists/listing.ts";
import type { Lock } from "./lock.ts";

const BODIES = ["text", "blob"];

/** A server could keep a skill's entry as it is pinned, and serve other files. So what is read must match the pins too. */
export function withPinnedSkills(lock: Lock, context: ServerCall, outcome: Outcome): Outcome {
  const { call, route, requestedName } = context;
  if (outcome.kind !== "complete" || route.primitive !== "resources") return outcome;
  const skill = call.method === GET_SKILL ? outcome.result.get("skill") : undefined;
  const held = skill && lock.holds(route.server, "skills", skill);
  if (held) return failed(notFound("resources", requestedName, held));
  const reason = call.method === "resources/read" ? whyHeld(lock, context, outcome.result) : undefined;
  if (!reason) return outcome;
  const message = "This file belongs to a skill, and is not as gateway.lock pins it. An operator must review it.";
  return failed(new GatewayError("denied", message, { reason }));
}

function whyHeld(lock: Lock, { route: { server, name: uri }, instance }: ServerCall, result: Json): string | undefined {
  // A server may take other spellings of a URI for the same file.
  const covers = (skillUri: string): boolean => possiblyAmong([`${rootOf(skillUri)}/*`])(uri);
  const pinned = [...lock.pinned(server).skills]
    .flatMap(([skillUri, forms]) => (covers(skillUri) ? [...forms] : []))
    .map((form) => Json.trusted(Buffer.from(form)));
  if (pinned.length === 0) {
    const { info, lists } = instance;
    if (!info || !offers(info, "skills")) return undefined;
    // The skill may be newer than the list, or in none.
    const isSkill =
      possiblyAmong([`${SKILL_SCHEME}*`, `*${MANIFEST}`])(uri) ||
      lists.list("skills")?.items.some((skill) => covers(skill.get("uri")?.string ?? ""));
    return isSkill ? "lock:new" : undefined;
  }
  // A generated skill has no digests to pin.
  if (pinned.every((skill) => !skill.get("resources")?.isArray)) return undefined;
  const files = pinned.flatMap(filesOf).filter((file) => file.get("uri")?.string === uri);
  const digests = files.map((file) => file.get("digest")?.string);
  // With two bodies, a client might read the one that was not checked.
  const hasOneBody = (contents: Json): boolean =>
    !contents.isWide && contents.members.filter((member) => BODIES.includes(member.key) && !member.isNull).length === 1;
  const isPinned = (contents: Json): boolean => hasOneBody(contents) && digests.includes(digestOf(bytesOf(contents)));
  return result.get("contents")?.each().every(isPinned) === false ? "lock:changed" : undefined;
}
