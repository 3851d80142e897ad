import { unescape as unescapeQuery } from "node:querystring";
import type { Json } from "../../../json/json.ts";
import { excerpt } from "../../../json/strings.ts";
import type { Headers } from "../../transport.ts";
import type { Api } from "./api.ts";
import { encodeBody, otherMember } from "./body.ts";
import type { Field, Operation } from "./operation.ts";
import { type Argument, inlineValue, ownPairs } from "./styles.ts";

export interface ApiRequest {
  path: string;
  headers: Headers;
  body?: Buffer;
}

/** Puts each argument in its place. Throws if one does not fit there. */
export function requestOf(api: Api, operation: Operation, args: Json | undefined, configured: Headers): ApiRequest {
  const given = argumentsOf(operation, args);
  const at = (place: Field["in"]): Argument[] => given.filter(([field]) => field.in === place);
  const [template = "", fixedQuery = ""] = operation.path.split(/\?(.*)/);
  const fixed = [operation.base.search.slice(1), fillIn(fixedQuery, at("path"))].filter(Boolean);
  const fixedPairs = new URLSearchParams(fixed.join("&"));
  const query = [...fixed, ...ownPairs(operation, at("query"), fixedPairs)].join("&");
  // The matrix style gives names to values in the path, so those are checked too.
  ownPairs(
    operation,
    at("path").filter(([field]) => field.style === "matrix"),
  );
  const path = fillIn(template, at("path"));
  checkPath(api, operation, template, path);

  const headers: Headers = { accept: operation.accept };
  for (const [field, value] of at("header")) {
    const text = inlineValue(value, field, String);
    if (!/^[\t\x20-\x7e\xa0-\xff]*$/.test(text))
      throw new Error(`"${value.key}" holds a line break or another character that a header cannot carry`);
    headers[field.name.toLowerCase()] = text;
  }
  Object.assign(headers, configured);
  const cookies = ownPairs(operation, at("cookie"), new URLSearchParams(configured.cookie?.replace(/;\s*/g, "&")));
  if (cookies.length) headers.cookie = [configured.cookie ?? [], cookies].flat().join("; ");
  const [body, contentType] = encodeBody(operation, given, fixedPairs) ?? [];
  if (contentType) headers["content-type"] = contentType;
  return { path: `${operation.base.pathname.replace(/\/+$/, "")}${path}${query && `?${query}`}`, headers, body };
}

function argumentsOf({ fields, body }: Operation, args: Json | undefined): Argument[] {
  const given: Argument[] = [];
  for (const value of args?.members ?? []) {
    const field = fields.get(value.key);
    if (field) {
      if (!value.isNull || field.in === "member") given.push([field, value]);
    } else if (body?.isOpen && !fields.values().some((each) => each.in === "member" && each.name === value.key)) {
      given.push(otherMember(value));
    } else {
      throw new Error(
        `there is no argument "${excerpt(value.key)}". It takes: ${[...fields.keys()].join(", ") || "none"}`,
      );
    }
  }
  for (const [name, field] of fields)
    if (field.required && !given.some(([each]) => each === field)) throw new Error(`"${name}" is required`);
  return given;
}

function fillIn(template: string, given: Argument[]): string {
  return template.replace(/\{([^}]+)\}|[^!-~]+/g, (literal, name: string | undefined) => {
    const argument = given.find(([field]) => field.name === name);
    if (!argument) return encodeURI(literal);
    const [field, value] = argument;
    const text = inlineValue(value, field);
    if (!text) throw new Error(`"${value.key}" cannot be empty`);
    return text;
  });
}

/** Some servers and proxies decode "%2F" before they route, so the path must be harmless when read in that way too. */
function checkPath({ operations }: Api, { method, segments: own }: Operation, template: string, path: string): void {
  const segments = path.split(/\/|%2F|%5C/i);
  if (segments.some((segment) => /^(\.|%(25)?2E){1,2}($|;|%3B)/i.test(segment)))
    throw new Error('an argument in the path cannot be "." or "..", or hold one between slashes');
  const decoded = segments.filter(Boolean).map((segment) => unescapeQuery(segment));
  const hasSlash = segments.length !== template.split("/").length;
  if (!template.includes("{")) return;
  for (const [name, other] of operations) {
    if (other.method !== method || other.segments.length !== decoded.length || other.path.split("?")[0] === template)
      continue;
    const parts = other.segments;
    if (!parts.every((part, at) => fits(decoded[at] ?? "", part))) continue;
    // A router prefers fixed text to a parameter, so "/nodes/{id}" would reach "/nodes/all" without meeting its rules.
    const lead = parts.map((part, at) => part.join("").length - (own[at] ?? []).join("").length).find(Boolean) ?? 0;
    if (hasSlash || lead > 0) throw new Error(`an argument would lead to the path of ${name}`);
  }
}

function fits(segment: string, [first = "", ...rest]: string[]): boolean {
  const last = rest.pop();
  if (last === undefined) return segment === first;
  return segment.startsWith(first) && segment.endsWith(last) && rest.every((text) => segment.includes(text));
}
