import { randomUUID } from "node:crypto";
import { unescape as unescapeQuery } from "node:querystring";
import type { Json } from "../../../json/json.ts";
import { type Fragment, objectOf, toBuffer } from "../../../json/splice.ts";
import { checkNames } from "./names.ts";
import type { Field, Operation } from "./operation.ts";
import { type Argument, ownPairs, textOf } from "./styles.ts";

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?((?:;[^;]{1,1000}){0,8}?);base64,/;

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
    return [format === "text" ? Buffer.from(textOf(whole)) : fileOf(whole).bytes, mediaType];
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
  const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;
  const file = isFile ? fileOf(value, name) : undefined;
  const implied = isFile ? "application/octet-stream" : (value.isObject || value.isArray) && "application/json";
  const type = file?.type ?? mediaType ?? implied;
  return [
    `Content-Disposition: form-data; name=${quoted(name)}${file ? `; filename=${quoted(file.name)}` : ""}\r\n`,
    type ? `Content-Type: ${type}\r\n\r\n` : "\r\n",
    file?.bytes ?? textOf(value),
  ];
}

/** Many APIs judge an upload by its file name or type, which only a data URL can give. */
function fileOf(value: Json, name = value.key): { bytes: Buffer; name: string; type: string | undefined } {
  const text = value.string ?? "?";
  const [head = "", type, parameters = ""] = DATA_URL.exec(text) ?? [];
  const charset = /;charset=[\w-]+/i.exec(parameters)?.[0] ?? "";
  const path = unescapeQuery(/;(?:file)?name=("?)([^;]*)\1/i.exec(parameters)?.[2] ?? "");
  // A server may save the file under its name, so folders are dropped.
  const fileName = path.split(/[/\\]/).findLast((part) => /[^.]/.test(part));
  try {
    const bytes = Buffer.from(Uint8Array.fromBase64(text.slice(head.length)));
    return { bytes, name: fileName ?? name, type: type && type + charset };
  } catch {
    throw new Error(`"${name}" must be base64`);
  }
}
