import { EXACT_JSON } from "./exact-json.ts";
import { PARALLEL_CALLS } from "./messages.ts";

/**
 * Runs inside QuickJS before each script. Given the host's functions, which the script cannot reach, it defines `tools`
 * and `console`, and returns the functions that the host calls. A script can spoil only itself by changing the built-ins.
 */
export const PRELUDE = `(send, end, log) => {
  ${EXACT_JSON}
  const { parse, stringify } = JSON;
  const open = new Map(), queued = new Map();
  let calls = 0;
  const sendQueued = () => {
    for (const [id, call] of queued) {
      if (open.size >= ${PARALLEL_CALLS}) return;
      queued.delete(id);
      open.set(id, call);
      send(id, call.name, call.json);
    }
  };
  const tool = (name) => (args) => {
    // Made now, so that its stack has the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      queued.set(++calls, { name, json: stringify(args ?? {}) ?? "null", error, resolve, reject });
      sendQueued();
    });
  };
  globalThis.tools = new Proxy({}, {
    get: (_, name) => typeof name === "string" && name !== "then" && name !== "toJSON" ? tool(name) : undefined,
    ownKeys() { throw new TypeError("The tools cannot be listed here. Find them with search_tools."); },
  });
  const define = (type, name, how) => Object.defineProperty(type.prototype, name, { configurable: true, ...how });
  const asJson = (type, value) => define(type, "toJSON", { writable: true, value });
  const unawaited = (use) => { throw new TypeError(use + " a promise. Put await before the call, or use await Promise.all."); };
  // JSON would silently make {} of each of these.
  asJson(Map, function () { return Object.fromEntries(this); });
  asJson(Set, function () { return [...this]; });
  asJson(Error, function () { return { message: this.message, ...this }; });
  asJson(Promise, () => unawaited("cannot make JSON of"));
  for (const name of ["content", "structuredContent"])
    define(Promise, name, { get: () => unawaited("cannot read property '" + name + "' of") });
  const shown = (value) => {
    try {
      return value instanceof Error || typeof value !== "object" ? String(value) : stringify(value);
    } catch (error) {
      return "[" + error.message + "]";
    }
  };
  const print = (...values) => log(values.map(shown).join(" "));
  globalThis.console = { log: print, info: print, warn: print, error: print, debug: print, dir: print, table: print };
  const fail = (thrown) => {
    let stack = "";
    try {
      stack = String(thrown?.stack);
    } catch {}
    end("failed", shown(thrown), stack);
  };
  return {
    fail,
    run(program, form) {
      (async () => {
        let { value } = await program;
        const given = form !== "statements" || value instanceof Promise ? "returned" : "last";
        // A script that is one function is meant to be called. A parameter that has a default keeps it.
        if (form !== "statements" && typeof value === "function") value = value.length ? value(globalThis.tools) : value();
        value = await value;
        const json = stringify(typeof value === "string" ? value : stringify(value) ?? "null");
        end(value === undefined ? "nothing" : given, json);
      })().catch(fail);
    },
    answer(id, json) {
      const { name, error, resolve, reject } = open.get(id);
      open.delete(id);
      const result = parse(json);
      delete result.resultType;
      sendQueued();
      if (result.isError !== true) return resolve(result);
      const texts = [result.content].flat().map((block) => block?.text).filter(Boolean);
      reject(Object.assign(error, { message: texts.join("\\n") || name + " failed.", tool: name, result }));
    },
  };
}`;
