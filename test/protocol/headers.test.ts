import { expect, test } from "vitest";
import { Json } from "../../src/json/json.ts";
import { decodeHeader, encodeHeader, mirroredArguments } from "../../src/protocol/headers.ts";

const ANNOTATED = { type: "string", "x-mcp-header": "Region" };

test("an encoded header that is not UTF-8 is malformed, and so matches no value", () => {
  expect(decodeHeader("=?base64?/w==?=")).toBeUndefined();
  expect(decodeHeader(encodeHeader("\ufffd"))).toBe("\ufffd");
});

test("a value that the SDK would take for an encoded one is encoded", () => {
  expect(encodeHeader("=?base64?=")).toBe(`=?base64?${btoa("=?base64?=")}?=`);
});

test.each(["\\u0078-mcp-header", "x\\u002Dmcp-header", "x-\\u006dcp-header"])("%s is an annotation", (key) => {
  const schema = Json.scan(Buffer.from(`{"properties":{"a":{"type":"string","${key}":"A"}}}`));
  expect(mirroredArguments(schema)).toEqual([{ header: "mcp-param-a", path: ["a"] }]);
});

test("a definition's name is not taken for a keyword", () => {
  expect(() => mirroredArguments(Json.of({ $defs: { default: ANNOTATED } }))).toThrow("is not on a property");
  expect(mirroredArguments(Json.of({ $defs: { "x-mcp-header": { type: "string" } } }))).toEqual([]);
});

test("a type that only prints as a scalar's is refused", () => {
  const schema = Json.of({ properties: { a: { ...ANNOTATED, type: [["string"]] } } });
  expect(() => mirroredArguments(schema)).toThrow("is not a string");
});
