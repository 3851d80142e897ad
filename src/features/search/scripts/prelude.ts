import { EXACT_JSON } from "./exact-json.ts";
import { PARALLEL_CALLS } from "./messages.ts";

/**
 * Runs inside QuickJS before each script. Given the host's `send` and `end`, which the script cannot reach, it defines
 * `tools` and returns the functions that the host calls. A script can spoil only itself by changing the built-ins.
 */
export const PRELUDE = `(send, end) => {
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
  });
  const fail = (thrown) => {
    let message = "A value that cannot be shown was thrown.", stack = "";
    try {
      message = thrown instanceof Error || typeof thrown !== "object" ? String(thrown) : stringify(thrown);
      stack = String(thrown?.stack);
    } catch {}
    end(false, message, stack);
  };
  return {
    fail,
    run(script) {
      (async () => {
        const value = await script();
        end(true, stringify(typeof value === "string" ? value : stringify(value) ?? "null"));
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
