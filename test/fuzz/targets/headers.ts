// The header rules against the MCP SDK, node:http's validators, the URL parser and the grammar of RFC 9110.

import assert from "node:assert/strict";
import { isUtf8 } from "node:buffer";
import { hash } from "node:crypto";
import { type IncomingMessage, validateHeaderName, validateHeaderValue } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import { extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import type { Config } from "../../../src/config/types.ts";
import { bearerOf } from "../../../src/downstream/auth/bearer.ts";
import { Origins } from "../../../src/downstream/http/origins.ts";
import { Json } from "../../../src/json/json.ts";
import { decodeHeader, encodeHeader, mirroredArguments, mirroredValue } from "../../../src/protocol/headers.ts";
import { allScopes, challengeIn } from "../../../src/upstream/oauth/challenge.ts";
import { encodeMcpParamValue, scanXMcpHeaderDeclarations } from "../sdk-internals.ts";
import { attempt, type Knobs, seed, splitInput } from "../target.ts";

const CHECKS = [checkValue, checkSchema, checkChallenge, checkBearer, checkHost];

export function fuzz(input: Buffer): void {
  const { knobs, text } = splitInput(input);
  CHECKS[knobs[0] % CHECKS.length]?.(text, knobs);
}

function checkValue(bytes: Buffer): void {
  const value = bytes.toString();
  const encoded = encodeHeader(value);
  validateHeaderValue("mcp-name", encoded);
  assert.equal(new Headers({ "mcp-name": encoded }).get("mcp-name"), encoded);
  assert.equal(encoded, encodeMcpParamValue(value));
  assert.equal(decodeHeader(encoded), value);

  const base64 = bytes.toString("base64");
  assert.equal(decodeHeader(`=?base64?${base64}?=`), isUtf8(bytes) ? value : undefined);
  // Whatever is accepted is one of the two ways to write its value.
  const header = bytes.toString("latin1");
  const decoded = decodeHeader(header);
  if (!decoded) return;
  assert.ok([encodeHeader(decoded), `=?base64?${Buffer.from(decoded).toString("base64")}?=`].includes(header));
}

function checkSchema(bytes: Buffer): void {
  const json = attempt(() => Json.scan(bytes, { nesting: 64, uniqueKeys: true }));
  if (!json) return;
  const schema = json.parse();
  const ours = attempt(() => mirroredArguments(json));
  for (const argument of ours ?? []) {
    validateHeaderName(argument.header);
    assert.notEqual(typeof mirroredValue(json, argument)?.parse(), "object");
  }
  const text = JSON.stringify(schema);
  // The SDK reads an array as if it were a schema, and takes no list of types, such as one that allows null.
  if (/"properties":\[|"type":\[/.test(text)) return;
  const theirs = scanXMcpHeaderDeclarations(schema);
  if (!theirs.valid) assert.equal(ours, undefined, theirs.reason);
  // It looks only under the keywords that it knows, so we may refuse an annotation that it has not seen.
  else if (ours || text.split('"x-mcp-header":').length - 1 === theirs.declarations.length) {
    assert.deepEqual(
      ours && new Map(ours.map(({ header, path }) => [header, path])),
      new Map(theirs.declarations.map(({ headerName, path }) => [`mcp-param-${headerName.toLowerCase()}`, path])),
    );
  }
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_IN_HEADERS = /[^\t\x20-\x7e\x80-\xff]/g;

/** Writes the input's lines as the values of a Bearer challenge, among others that must not be taken for it. */
function checkChallenge(bytes: Buffer, [, style, others]: Knobs): void {
  const text = bytes.toString("latin1");
  assert.equal(challengeIn(200, text), undefined);
  assert.equal(allScopes(text, text), allScopes(allScopes(text)));

  const [scope, url, decoy = "", error] = text.split("\n").map((line) => line.replace(NOT_IN_HEADERS, ""));
  const parameter = (name: string, value = ""): string => {
    const quoted = `"${value.replace(style & 1 ? /./g : /["\\]/g, "\\$&")}"`;
    const equals = style & 2 ? " =\t" : "=";
    return (style & 4 ? name.toUpperCase() : name) + equals + (style & 8 && TOKEN.test(value) ? value : quoted);
  };
  const parameters = Object.entries({ realm: decoy, scope, resource_metadata: url, error });
  const bearer = `Bearer ${parameters.map(([name, value]) => parameter(name, value)).join(style & 16 ? " ,," : ", ")}`;
  const rivals = [[], ["Negotiate"], [`Negotiate ${btoa(`.${decoy}`)}`], [`Basic ${parameter("scope", decoy)}`]];
  const header = [rivals[others & 3] ?? [], bearer, rivals[(others >> 2) & 3] ?? []].flat();
  const expected = { stepUp: false, scope: scope || undefined, resourceMetadata: url || undefined };
  assert.deepEqual(challengeIn(401, style & 32 ? header : header.join(", ")), expected);
  assert.deepEqual(
    challengeIn(403, header),
    error === "insufficient_scope" ? { ...expected, stepUp: true } : undefined,
  );

  // The SDK searches the text, so it is a reference only where no value needs an escape or looks like a parameter.
  if (style & 7 || !scope || /["\\=]/.test(text)) return;
  const response = new Response(null, { headers: { "www-authenticate": bearer } });
  assert.equal(challengeIn(401, bearer)?.scope, extractWWWAuthenticateParams(response).scope);
}

/** Each line is the `Authorization` of one more request on a connection, which must not get an earlier one's token. */
function checkBearer(bytes: Buffer): void {
  const socket = {};
  for (const authorization of bytes.toString("latin1").split("\n")) {
    const found = bearerOf({ headers: { authorization }, socket } as IncomingMessage);
    const token = /^bearer (.*)$/is.exec(authorization)?.[1]?.trim();
    assert.equal(found?.token, token);
    assert.equal(found?.digest, token === undefined ? undefined : hash("sha256", token));
  }
}

/** No Host that a browser takes for somebody else's DNS name is allowed, whatever was asked before it. */
function checkHost(bytes: Buffer, [, everywhere]: Knobs): void {
  const http = { host: everywhere & 1 ? "0.0.0.0" : "127.0.0.1", publicUrl: "https://mcp.example", allowedOrigins: [] };
  const origins = new Origins(http as Partial<Config["http"]> as Config["http"]);
  const lines = bytes.toString("latin1").split("\n");
  for (const [index, host] of lines.entries()) {
    const url = origins.allowsHost(host) && URL.parse(`http://${host}`);
    if (!url) continue;
    const name = url.hostname;
    const address = isIP(name.replace(/^\[|\]$/g, "")) !== 0;
    const own = ["localhost", "[::1]", "mcp.example", hostname().toLowerCase()].includes(name);
    assert.ok(own || (everywhere & 1 ? address || !name.includes(".") : address && name.startsWith("127.")), host);
    const origin = lines[index + 1] ?? "";
    if (origins.allowsOrigin(origin, host)) assert.ok([name, "mcp.example"].includes(new URL(origin).hostname), origin);
  }
}

const using = (check: (typeof CHECKS)[number], ...texts: string[]): Buffer[] =>
  texts.map((text, index) => seed(text, [CHECKS.indexOf(check), index * 9, index * 7, 0]));
const ANNOTATED = '{"type":"string","x-mcp-header":"Region"}';

export const seeds = [
  ...using(checkValue, "files__read", " padded\t", "caf\xc3\xa9", "=?base64?YQ==?=", "=?base64?YQ?=", ""),
  ...using(
    checkSchema,
    `{"properties":{"a":${ANNOTATED},"b":{"properties":{"c":{"type":"integer","x-mcp-header":"C"}}}}}`,
    `{"properties":{"a":${ANNOTATED},"b":${ANNOTATED}}}`,
    `{"properties":{"a":{"type":["boolean","null"],"x-mcp-header":"A"}},"default":${ANNOTATED}}`,
    `{"anyOf":[${ANNOTATED}],"$defs":{"a":{}}}`,
    `{"$defs":{"a":${ANNOTATED}}}`,
  ),
  ...using(
    checkChallenge,
    "read write\nhttps://mcp.example/metadata\nmcp",
    'read\n\na", scope="b\\\ninsufficient_scope',
    'Bearer realm="a", scope=b, Basic x==',
  ),
  // Findings: bytes that are not UTF-8; markers that overlap; an escaped annotation; definitions named like keywords.
  ...using(checkValue, "\xff", "=?base64?="),
  ...using(
    checkSchema,
    '{"properties":{"a":{"type":"string","x-mcp-heade\\u0072":"A"}}}',
    `{"$defs":{"default":${ANNOTATED}}}`,
    `{"$defs":{"properties":${ANNOTATED}}}`,
  ),
  ...using(checkBearer, "Bearer one\nBearer one\nBearer two\nBasic one\nbEARER  one "),
  ...using(
    checkHost,
    "localhost:80\nhttp://localhost:80\n[::1]\n127.0.0.2\nMCP.example",
    "gateway\n10.0.0.1\na.example",
  ),
];

export const dictionary = [
  ...[
    "=?base64?",
    "?=",
    "Bearer ",
    "scope=",
    "insufficient_scope",
    "localhost",
    "127.",
    "[::1]",
    "http://",
    "mcp.example",
  ],
  ...['"x-mcp-header":', '"type":', '"string"', '"number"', "null", "\\u0072", "\\u002d", ANNOTATED],
  ...["properties", "items", "anyOf", "not", "$defs", "patternProperties", "default", "enum", "const"],
];
