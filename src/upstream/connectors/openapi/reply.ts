import { isUtf8 } from "node:buffer";
import { type IncomingHttpHeaders, STATUS_CODES } from "node:http";
import { mayFollowAction } from "../http/redirects.ts";

const TEXT = /^text\/|json|xml$|yaml|javascript|urlencoded/;

export interface HttpReply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** The tool's result for an HTTP response. JSON stays text, so no number is rounded. */
export function resultOf({ status, headers, body }: HttpReply, uri: string, scrub: (text: string) => string): object {
  const isError = status >= 300 && status !== 304 && !(mayFollowAction(status) && status !== 301);
  const block = body.length ? blockOf(String(headers["content-type"] ?? ""), body, uri) : undefined;
  // An address in a header may repeat the credentials in the request's query.
  const followUps = followUpHeaders(status, headers).map((name) => scrub(`${name}: ${headers[name]}`));
  if (block && status < 300)
    return { content: followUps.length ? [block, { type: "text", text: followUps.join("\n") }] : [block] };
  const notes = [`HTTP ${status} ${STATUS_CODES[status] ?? ""}`.trim(), ...followUps];
  if (block?.text) notes.push("", block.text);
  const content = [{ type: "text", text: notes.join("\n") }, ...(block && !block.text ? [block] : [])];
  return { content, ...(isError && { isError }) };
}

/** The headers without which the caller could not go on: to the next page, to a job's outcome, or later. */
function followUpHeaders(status: number, headers: IncomingHttpHeaders): string[] {
  const names = status === 200 ? [] : ["location", "retry-after"];
  if (/rel="?next\b/i.test(String(headers.link))) names.push("link");
  return names.filter((name) => headers[name]);
}

function blockOf(contentType: string, body: Buffer, uri: string): { text?: string; [member: string]: unknown } {
  const mimeType = contentType.replace(/;.*/, "").trim().toLowerCase();
  const charset = /charset="?([\w-]+)/i.exec(contentType)?.[1];
  const media = /^(image|audio)\/(?!svg)/.exec(mimeType)?.[1];
  if (media) return { type: media, mimeType, data: body.toString("base64") };
  if (TEXT.test(mimeType) || charset || (!mimeType && isUtf8(body))) {
    try {
      return { type: "text", text: new TextDecoder(charset, { fatal: true }).decode(body) };
    } catch {
      // Bytes that are not the text that they claim to be are passed on as bytes.
    }
  }
  const resource = { uri, mimeType: mimeType || "application/octet-stream", blob: body.toString("base64") };
  return { type: "resource", resource };
}
