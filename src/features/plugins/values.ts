// What a plug-in is shown of a call. All of it is frozen: a change in place would be lost without a word, since the
// server and the client get the original bytes.

import type { PluginCall, PluginResult } from "../../api.ts";
import type { Route } from "../../catalog/route.ts";
import { Json } from "../../json/json.ts";
import { type Fragment, objectOf, toJson } from "../../json/splice.ts";
import { countValues, TooLargeError } from "../../policy/value-count.ts";
import type { Call } from "../../protocol/call.ts";
import type { Caller } from "../../protocol/client.ts";

/** No other call runs while values are built, and each takes many times the memory of its text. */
const MAX_VALUES = 500_000;
const MAX_RESULT_MEMBERS = 10_000;

function parsed(json: Json | undefined): unknown {
  if (json && countValues(json, MAX_VALUES) > MAX_VALUES)
    throw new TooLargeError(`What it reads holds over ${MAX_VALUES} values.`);
  return json?.parse();
}

function frozen<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  for (const member of Array.isArray(value) ? value : Object.values(value)) frozen(member);
  return Object.freeze(value);
}

/** A completion has no `arguments`, but sends the server those that are settled and the one being typed. */
function argumentsOf({ method, params, arguments: given }: Call): unknown {
  if (method !== "completion/complete") return parsed(given) ?? {};
  const typed = params.get("argument");
  const settled = parsed(params.get("context")?.get("arguments")) as object | undefined;
  return { ...settled, [typed?.get("name")?.string ?? ""]: parsed(typed?.get("value")) };
}

/** Reading groups that are unknown throws, so that a hook which denies a group fails closed. */
function pluginCaller({ id, email, groups, groupDoubt }: Caller): PluginCall["caller"] {
  const caller = { id, groups: [...groups], ...(email && { email }) };
  if (!groupDoubt?.incomplete) return frozen(caller);
  const get = (): never => {
    groupDoubt.report();
    throw new Error("The caller's groups are unknown.");
  };
  return frozen(Object.defineProperty(caller, "groups", { get, enumerable: false }));
}

export function pluginCall(call: Call, route: Route, controller: AbortController): PluginCall {
  let args: PluginCall["args"] | undefined;
  return Object.freeze({
    caller: pluginCaller(call.client.caller),
    method: call.method,
    server: route.server.name,
    tool: route.name,
    get args() {
      args ??= frozen(argumentsOf(call) as PluginCall["args"]);
      return args;
    },
    get signal() {
      return controller.signal;
    },
  });
}

/** A result as an object whose members are parsed when they are first read. */
export class LazyResult {
  readonly value: PluginResult;
  private readonly source: Json;
  private readonly parsed = new Map<string, unknown>();

  constructor(source: Json) {
    this.source = source;
    if (source.width > MAX_RESULT_MEMBERS)
      throw new TooLargeError(`The result has over ${MAX_RESULT_MEMBERS} members.`);
    const value = {};
    for (const member of source.members) {
      const get = (): unknown => this.parsed.getOrInsertComputed(member.key, () => frozen(parsed(member)));
      Object.defineProperty(value, member.key, { get, enumerable: true, configurable: true });
    }
    this.value = Object.freeze(value);
  }

  /** A member that the replacement took over unchanged keeps its bytes, and so its 64-bit integers. */
  replacedBy(replacement: object): Json {
    const members = Object.entries(replacement).flatMap(([key, value]): [string, Fragment][] => {
      if (value === undefined) return [];
      return [[key, (this.parsed.get(key) === value && this.source.get(key)) || Json.of(value)]];
    });
    return toJson(objectOf(members));
  }
}
