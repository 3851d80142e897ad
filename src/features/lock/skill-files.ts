import type { ServerCall } from "../../gateway/call-context.ts";
import { notFound } from "../../gateway/failures.ts";
import { Json } from "../../json/json.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { failed, type Outcome } from "../../protocol/outcome.ts";
import { bytesOf, digestOf, filesOf, GET_SKILL, isInFolder, rootOf } from "../../protocol/skills.ts";
import type { Lock } from "./lock.ts";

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
  const holdsIt = (skillUri: string | undefined): boolean =>
    skillUri !== undefined && isInFolder(uri, rootOf(skillUri));
  const pinned = [...lock.pinned(server).skills]
    .flatMap(([skillUri, forms]) => (holdsIt(skillUri) ? [...forms] : []))
    .map((form) => Json.trusted(Buffer.from(form)));
  if (pinned.length === 0) {
    return instance.lists.list("skills")?.items.some((skill) => holdsIt(skill.get("uri")?.string))
      ? "lock:new"
      : undefined;
  }
  // A generated skill has no digests to pin.
  if (pinned.every((skill) => !skill.get("resources")?.isArray)) return undefined;
  const files = pinned.flatMap(filesOf).filter((file) => file.get("uri")?.string === uri);
  const digests = files.map((file) => file.get("digest")?.string);
  const isPinned = (contents: Json): boolean => digests.includes(digestOf(bytesOf(contents)));
  return result.get("contents")?.each().every(isPinned) === false ? "lock:changed" : undefined;
}
