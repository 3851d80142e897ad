import { randomUUID } from "node:crypto";
import type { Json } from "../../../json/json.ts";
import { type Fragment, objectOf, toBuffer } from "../../../json/splice.ts";
import { checkNames } from "./names.ts";
import type { Field, Operation } from "./operation.ts";
import { type Argument, ownPairs, textOf } from "./styles.ts";

/** A member of the body that the document does not name. */
export const otherMember = (value: Json): Argument => [
  { in: "member", name: value.key, required: false, style: "form", explode: true },
  value,
];

/** The request's body and its content type, if it has one. */
export function encodeBody(
  operation: Operation,
  given: Argument[],
  fixed: URLSearchParams,
): [Buffer, string] | undefined {
  const { body } = operation;
  const whole = given.find(([field]) => field.in === "body")?.[1];
  let members = given.filter(([field]) => field.in === "member");
  if (!body) return undefined;
  const { format, mediaType } = body;
  if (!whole && members.length === 0 && !body.required) return undefined;
  if (format === "json")
    return [toBuffer(whole ?? objectOf(members.map(([{ name }, value]) => [name, value]))), mediaType];
  if (whole && (format === "text" || format === "bytes"))
    return [format === "text" ? Buffer.from(textOf(whole)) : bytesOf(whole), mediaType];
  if (whole && !whole.isObject) throw new Error(`"${whole.key}" must be an object`);
  if (whole) members = [...whole.each().map(otherMember)];
  members = members.filter(([, value]) => !value.isNull);
  if (format === "form") return [Buffer.from(ownPairs(operation, members, fixed).join("&")), mediaType];
  for (const [field, value] of members) checkNames(operation, field, value, [field.name], [...fixed.keys()]);
  const boundary = randomUUID();
  const parts = members.flatMap(([field, value]) =>
    (value.isArray && !/json/.test(field.mediaType ?? "") ? [...value.each()] : [value]).map((each) => [
      `--${boundary}\r\n`,
      partOf(field, each),
      "\r\n",
    ]),
  );
  return [toBuffer([parts, `--${boundary}--\r\n`]), `multipart/form-data; boundary=${boundary}`];
}

/** `FormData` would rewrite line breaks, and cannot give a part a content type without making it a file. */
function partOf({ name, isFile, mediaType }: Field, value: Json): Fragment {
  const quoted = `"${name.replace(/["\\\r\n]/g, encodeURIComponent)}"`;
  const implied = isFile ? "application/octet-stream" : (value.isObject || value.isArray) && "application/json";
  const type = mediaType ?? implied;
  return [
    `Content-Disposition: form-data; name=${quoted}${isFile ? `; filename=${quoted}` : ""}\r\n`,
    type ? `Content-Type: ${type}\r\n\r\n` : "\r\n",
    isFile ? bytesOf(value, name) : textOf(value),
  ];
}

function bytesOf(value: Json, name = value.key): Buffer {
  try {
    return Buffer.from(Uint8Array.fromBase64(value.string ?? "?"));
  } catch {
    throw new Error(`"${name}" must be base64`);
  }
}
