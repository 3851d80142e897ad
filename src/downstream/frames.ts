import { isUtf8 } from "node:buffer";
import type { Limits } from "../config/types.ts";
import { Json } from "../json/json.ts";
import { inTurns, scannedInSlices } from "../json/pieces.ts";
import type { ScanRules } from "../json/scanner.ts";
import { excerpt, foldCase } from "../json/strings.ts";
import { withoutByteOrderMark } from "../protocol/byte-order-mark.ts";
import { edgesOf, type FrameHints, hintsFromEdges, hintsFromJson } from "../protocol/edges.ts";
import { GatewayError } from "../protocol/errors.ts";
import { type Message, type Request, readMessage } from "../protocol/message.ts";
import { excessIn, longNameIn } from "../protocol/request-limits.ts";

/** A frame or an element of a batch that cannot be acted on, and why. */
export interface Rejected {
  kind: "rejected";
  /** The id to answer under. */
  id: Json | undefined;
  error: GatewayError;
  /** If it was meant to answer a question: that question, and why it stays unanswered. */
  question?: { id: Json; error: GatewayError };
}

export type Incoming = Message | Rejected;
/** One line of stdio, or one HTTP body. An array is a batch. */
export type Frame = Incoming | Incoming[];

/** The members of `params` that decide what a call does. */
const DECISIVE = ["name", "uri", "arguments", "ref", "type", "_meta", "taskId", "requestState"];
const LONGEST_DECISIVE = Math.max(...DECISIVE.map(({ length }) => length));
const BY_FOLDED = new Map(DECISIVE.map((key) => [foldCase(key), key]));

export function readFrame(frame: Buffer, limits: Limits): Frame {
  const bytes = withoutByteOrderMark(frame);
  try {
    return framed(Json.scan(checked(bytes), rulesOf(limits)), limits);
  } catch (thrown) {
    return rejected(hintsFromEdges(edgesOf([bytes])), thrown);
  }
}

/** `readFrame` for one that would hold up other callers. */
export async function readFrameInTurns(frame: Buffer, limits: Limits): Promise<Frame> {
  const bytes = withoutByteOrderMark(frame);
  try {
    return framed(await inTurns(scannedInSlices(checked(bytes), rulesOf(limits))), limits);
  } catch (thrown) {
    return rejected(hintsFromEdges(edgesOf([bytes])), thrown);
  }
}

function checked(bytes: Buffer): Buffer {
  if (!isUtf8(bytes)) throw new GatewayError("parse_error", "The message is not valid UTF-8.");
  return bytes;
}

function rulesOf({ nesting, batchLength, nameSize }: Limits): ScanRules {
  return { nesting, batchLength, nameSize, uniqueKeys: true };
}

function framed(json: Json, limits: Limits): Frame {
  return json.items.length > 0 ? json.items.map((item) => readOne(item, limits)) : readOne(json, limits);
}

export function requestIn(frame: Frame | undefined): Request | undefined {
  return !Array.isArray(frame) && frame?.kind === "request" ? frame : undefined;
}

export function tooLarge({ requestSize }: Limits): GatewayError {
  return new GatewayError("invalid_request", `The request is larger than limits.requestSize (${requestSize} bytes).`);
}

function readOne(envelope: Json, limits: Limits): Incoming {
  try {
    refuseIf(longNameIn(envelope, limits));
    const message = readMessage(envelope);
    if (message.kind !== "response") refuseIf(excessIn(message.params, limits));
    if (message.kind === "request") {
      checkSpelling(message.params);
      checkSpelling(message.params.get("ref"));
    }
    return message;
  } catch (thrown) {
    return rejected(hintsFromJson(envelope), thrown);
  }
}

function refuseIf(problem: string | undefined): void {
  if (problem) throw new GatewayError("invalid_request", problem);
}

/** Some servers match keys ignoring case, and would obey a "Name" that policy never read. */
function checkSpelling(object: Json | undefined): void {
  for (const { key } of object?.members ?? []) {
    const meant = key.length > LONGEST_DECISIVE || DECISIVE.includes(key) ? undefined : BY_FOLDED.get(foldCase(key));
    if (meant) throw new GatewayError("invalid_request", `The key "${excerpt(key)}" must be spelled "${meant}".`);
  }
}

export function rejected({ id, kind }: FrameHints, thrown: unknown): Rejected {
  const error = GatewayError.from(thrown);
  if (kind !== "response" || !id) return { kind: "rejected", id, error };
  // The id is the gateway's own. Sent back, it would fail whichever of the client's requests has the same one.
  return { kind: "rejected", id: undefined, error, question: { id, error } };
}
