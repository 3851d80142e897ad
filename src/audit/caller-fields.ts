// What a call record says of its caller, session and tool beyond their names. Each text is made once and kept.

import { hash, randomBytes } from "node:crypto";
import { EMPTY_OBJECT, type Json } from "../json/json.ts";
import type { Caller, ClientScope } from "../protocol/client.ts";
import { bounded, MAX_TEXT } from "./records.ts";

/** Begins the `session` of a `stdio` window or a command, whose marks are its own. */
export const WINDOW_SESSION = "window-";
const MAX_GROUPS = 256;
const MAX_ANNOTATION_BYTES = 2048;

const callers = new WeakMap<Caller, string>();
const sessions = new WeakMap<ClientScope, string>();
const annotations = new WeakMap<Json, string>();

/** `groups` is there even if empty, since a record without it is from before groups were recorded. */
export function callerFields(caller: Caller): string {
  return callers.getOrInsertComputed(caller, describe);
}

function describe({ email, groups, groupDoubt, project }: Caller): string {
  const kept = groups.filter(({ length }) => length <= MAX_TEXT).slice(0, MAX_GROUPS);
  const fields = {
    email: email && bounded(email),
    groups: kept,
    groupsIncomplete: groupDoubt || kept.length < groups.length ? true : undefined,
    project: project && bounded(project),
  };
  return `,${JSON.stringify(fields).slice(1, -1)}`;
}

/** A session's id is random and lets its holder use the session, so only a hash of it is recorded. */
export function sessionField(client: ClientScope): string {
  return client.session && sessions.getOrInsertComputed(client, hashedSession);
}

function hashedSession({ session }: ClientScope): string {
  return `,"session":"${hash("sha256", session).slice(0, 16)}"`;
}

export function newWindowField(): string {
  return `,"session":"${WINDOW_SESSION}${randomBytes(6).toString("hex")}"`;
}

export function annotationsField(definition: Json | undefined): string {
  return annotations.getOrInsertComputed(definition ?? EMPTY_OBJECT, (tool) => {
    const given = tool.get("annotations") ?? EMPTY_OBJECT;
    return given.size > MAX_ANNOTATION_BYTES ? "" : `,"annotations":${given.canonical}`;
  });
}
