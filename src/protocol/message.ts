import { EMPTY_OBJECT, type Json } from "../json/json.ts";
import { type Fragment, quote } from "../json/splice.ts";
import { GatewayError } from "./errors.ts";
import type { Answer } from "./outcome.ts";

export interface Request {
  kind: "request";
  id: Json;
  method: string;
  params: Json;
  size: number;
}

export interface Notification {
  kind: "notification";
  method: string;
  params: Json;
}

export interface Response {
  kind: "response";
  id: Json | undefined;
  answer: Answer;
}

export type Message = Request | Notification | Response;

/** Reads a JSON-RPC envelope. Only the members named here are ever relayed. */
export function readMessage(envelope: Json): Message {
  if (envelope.get("jsonrpc")?.string !== "2.0") throw invalid('must be an object with "jsonrpc": "2.0"');
  const id = envelope.get("id");
  const named = envelope.get("method");
  // Serializers of typed languages write the members that a message lacks as null.
  if (!named || (named.isNull && hasAnswer(envelope)))
    return { kind: "response", id: usableId(id), answer: readAnswer(envelope) };

  const method = named.string;
  if (method === undefined) throw invalid('must have a string as its "method"');
  const given = envelope.get("params");
  const params = !given || given.isNull ? EMPTY_OBJECT : given;
  if (!params.isObject) throw invalid('must have an object as its "params"');
  if (!id || (id.isNull && method.startsWith("notifications/"))) return { kind: "notification", method, params };
  if (!usableId(id)) throw invalid('must have a string or a number as its "id"');
  return { kind: "request", id, method, params, size: envelope.size };
}

function hasAnswer(envelope: Json): boolean {
  return envelope.get("result")?.isObject === true || envelope.get("error")?.isObject === true;
}

function readAnswer(envelope: Json): Answer {
  const error = envelope.get("error");
  if (error && !error.isNull) {
    if (error.get("code")?.isNumber && error.get("message")?.isString) return { kind: "error", error };
    throw invalid('has an "error" without a numeric "code" and a "message"');
  }
  const result = envelope.get("result");
  if (!result?.isObject) throw invalid('needs a "method", an "error", or an object as its "result"');
  return { kind: "complete", result };
}

/** One of the gateway's own ids, which some servers hand back as a string. */
export function ownId(id: Json): number {
  return id.number ?? Number(id.string);
}

export function usableId(id: Json | undefined): Json | undefined {
  return id?.isString || id?.isNumber ? id : undefined;
}

function invalid(problem: string): GatewayError {
  return new GatewayError("invalid_request", `A JSON-RPC message ${problem}.`);
}

export function request(id: number, method: string, params: Fragment): Fragment {
  return [`{"jsonrpc":"2.0","id":${id},"method":${quote(method)},"params":`, params, "}"];
}

export function notification(method: string, params?: Fragment): Fragment {
  const head = `{"jsonrpc":"2.0","method":${quote(method)}`;
  return params === undefined ? `${head}}` : [head, ',"params":', params, "}"];
}

export function resultResponse(id: Fragment, result: Fragment): Fragment {
  return ['{"jsonrpc":"2.0","id":', id, ',"result":', result, "}"];
}

/** Where the id could not be read, JSON-RPC has null. The modern schema does not allow that, and has none. */
export function errorResponse(id: Fragment | undefined, error: Fragment | GatewayError, isModern = false): Fragment {
  const body = error instanceof GatewayError ? JSON.stringify(error) : error;
  if (id === undefined && isModern) return ['{"jsonrpc":"2.0","error":', body, "}"];
  return ['{"jsonrpc":"2.0","id":', id ?? "null", ',"error":', body, "}"];
}
