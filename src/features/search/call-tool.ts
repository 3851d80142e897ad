import { nearest } from "../../config/nearest.ts";
import type { Dispatcher } from "../../gateway/dispatch.ts";
import type { View } from "../../gateway/view.ts";
import { EMPTY_OBJECT, Json } from "../../json/json.ts";
import { LARGE_BYTES } from "../../json/pieces.ts";
import { amend } from "../../json/splice.ts";
import { excerpt } from "../../json/strings.ts";
import { isReadOnly } from "../../protocol/annotations.ts";
import type { Call } from "../../protocol/call.ts";
import { messageOf } from "../../protocol/errors.ts";
import { complete, type Outcome } from "../../protocol/outcome.ts";
import { excessIn } from "../../protocol/request-limits.ts";
import { nonNullArgument, toolError } from "../../protocol/tool-results.ts";
import { CALL_READ_ONLY_TOOL, CALL_TOOL, SEARCH_TOOLS } from "./definitions.ts";
import { findable, searchTools } from "./search-tools.ts";

const SUGGESTIONS = 3;

/** Why a call of `wrapper`, one of the two tools that run another, stands for no call, if it does not. */
export function flawIn(wrapper: string, call: Call, view: View): string | undefined {
  const outer = call.arguments;
  const name = outer?.get("name");
  // This also stops a "Name" or an "Arguments", which a lenient reader would take for the real one.
  const stray = outer?.members.find(({ key }) => key !== "name" && key !== "arguments");
  if (stray) return `${wrapper} takes no "${excerpt(stray.key)}", only the tool's "name" and its "arguments".`;
  if (!name?.isString) return `${wrapper} needs the "name" of a tool, which ${SEARCH_TOOLS} gives.`;
  const { limits } = view.snapshot.config;
  const excess = outer && excessIn(outer, limits);
  if (excess) return excess;
  if (name.string === CALL_TOOL || name.string === CALL_READ_ONLY_TOOL) {
    const target = name.string === wrapper ? "itself" : name.string;
    return `${wrapper} cannot call ${target}. Give it a name from ${SEARCH_TOOLS}.`;
  }
  // Built-in tools do not pass the phases in which a server's tool is held to being read-only.
  const builtIn = view.builtIns.get(name.string ?? "");
  if (wrapper === CALL_READ_ONLY_TOOL && builtIn && !isReadOnly(builtIn)) return `${name.string} is not read-only.`;
  try {
    const inner = innerArguments(call, view);
    if (!inner.isObject) return `The "arguments" of ${wrapper} must be an object.`;
    return outer?.get("arguments")?.isString ? excessIn(amend(undefined, { arguments: inner }), limits) : undefined;
  } catch (thrown) {
    return `The "arguments" of ${wrapper} must be an object. As text they cannot be read: ${messageOf(thrown)}`;
  }
}

/** Models often write them as a string of JSON. That is checked as a request is, and rules judge what it holds. */
function innerArguments(call: Call, view: View): Json {
  const given = nonNullArgument(call.arguments, "arguments");
  if (!given?.isString || given.size > LARGE_BYTES) return given ?? EMPTY_OBJECT;
  const { nesting, nameSize } = view.snapshot.config.limits;
  return Json.scan(Buffer.from(given.string?.trim() || "{}"), { nesting, nameSize, uniqueKeys: true });
}

/** The call that a call of either wrapper stands for. */
export function innerCall(call: Call, view: View): Call {
  const name = call.arguments?.get("name");
  const params = amend(call.params, { name, arguments: innerArguments(call, view) });
  return call.child(call.method, params);
}

export async function runInnerCall(inner: Call, view: View, dispatcher: Dispatcher): Promise<Outcome> {
  const outcome = await dispatcher.dispatch(inner, view);
  // The client takes this for a result of the wrapper, which has no output schema for it to be fitted to.
  if (outcome.kind === "complete") return complete(outcome.result);
  return outcome.kind === "failed" && outcome.error.kind === "unknown_name"
    ? unknownTool(view, inner.params.get("name")?.string ?? "")
    : outcome;
}

/** The same answer for a tool that is hidden as for one that does not exist, drawn from what the caller is shown. */
async function unknownTool(view: View, name: string): Promise<Outcome> {
  const matches = await searchTools(view, name, { limit: SUGGESTIONS });
  const names = findable(view.visibleTable("tools")).map(({ route }) => route.exposed);
  const close = new Set([...nearest(name, names, SUGGESTIONS), ...matches.map(({ route }) => route.exposed)]);
  const hint = close.size > 0 ? ` The nearest names: ${[...close].slice(0, SUGGESTIONS).join(", ")}.` : "";
  return toolError(`Unknown tool: ${excerpt(name)}.${hint} Use ${SEARCH_TOOLS} to find a tool and its inputSchema.`);
}
