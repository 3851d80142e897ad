import { Json } from "../../../json/json.ts";
import { type Response, readMessage } from "../../../protocol/message.ts";
import { errorCode } from "../../../protocol/outcome.ts";
import { saysSessionIsLost } from "../../lost-session.ts";

/** The codes with which the SDKs' transports refuse a request that no handler has seen. */
const TRANSPORT_CODES = [-32000, -32001, -32600];

/** The JSON-RPC error in the body of a refusal, if there is one. */
export function ownError(body: Buffer): Response | undefined {
  try {
    const message = readMessage(Json.scan(body, { nesting: 64, uniqueKeys: false }));
    return message.kind === "response" && message.answer.kind === "error" ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a refusal is of the session. The specification says 404, the SDKs' examples 400, and servers anything. */
export function refusesSession(status: number, body: Buffer, own: Response | undefined): boolean {
  const code = own?.id && errorCode(own.answer);
  // A handler's own error may have any status and mention a session too, such as an argument of that name.
  if (code !== undefined && !([400, 404].includes(status) && TRANSPORT_CODES.includes(code))) return false;
  if (status === 404 || status === 410) return true;
  const text = body.toString("utf8", 0, 1024);
  return status >= 400 && (saysSessionIsLost(text) || (status === 400 && /session/i.test(text)));
}

/** Whether the server turned down the revision that it once agreed to. A legacy one does so without reading the id. */
export function changedEra({ id, answer }: Response, inSession: boolean): boolean {
  return errorCode(answer) === -32022 || (errorCode(answer) === -32000 && !id && !inSession);
}
