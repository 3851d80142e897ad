import type { Config } from "../../config/types.ts";
import type { Feature } from "../../gateway/feature.ts";
import type { BuiltInTool } from "../../gateway/hooks.ts";
import type { View } from "../../gateway/view.ts";
import type { Json } from "../../json/json.ts";
import { type Naming, RuleIndex } from "../../policy/rules.ts";
import { toolError } from "../../protocol/tool-results.ts";
import { flawIn, innerCall, runInnerCall } from "./call-tool.ts";
import {
  CALL_DEFINITION,
  CALL_READ_ONLY_DEFINITION,
  CALL_READ_ONLY_TOOL,
  CALL_TOOL,
  RUN_CODE,
  RUN_CODE_DEFINITION,
  SEARCH_TOOLS,
  searchDefinition,
} from "./definitions.ts";
import { ReadOnlyCalls } from "./read-only.ts";
import type { ScriptThreads } from "./scripts/threads.ts";
import { answerSearch } from "./search-tools.ts";
import { settings } from "./settings.ts";

const OWN_TOOLS = {
  list: [],
  search: [SEARCH_TOOLS, CALL_TOOL, CALL_READ_ONLY_TOOL],
  code: [SEARCH_TOOLS, RUN_CODE],
};

/** The model finds tools with `search_tools`. It runs them through a wrapper (`discovery: search`) or a script (`code`). */
export const search: Feature<{ readOnly: ReadOnlyCalls; threads?: ScriptThreads }> = {
  settings,

  catalog: (config) => ({ reservedNames: ownTools(config) }),

  start: () => ({ readOnly: new ReadOnlyCalls() }),

  hooks({ config, state, gateway }) {
    const { readOnly } = state;
    const names = ownTools(config);
    const stop = () => state.threads?.stopIdle();
    if (names.length === 0) return readOnly.inUse ? { ...readOnly.hooks, stop } : {};
    readOnly.inUse = true;
    const modeOf = ({ profile }: View) => profile.settings.discovery ?? config.discovery;
    const searches = (view: View): boolean => modeOf(view) !== "list";
    const wrapper = (name: string, definition: Json): BuiltInTool => ({
      name,
      definition: (view) => (modeOf(view) === "search" ? definition : undefined),
      delegate(call, view) {
        if (flawIn(name, call, view)) return undefined;
        const inner = innerCall(call, view);
        if (name === CALL_READ_ONLY_TOOL) readOnly.add(inner);
        return runInnerCall(inner, view, gateway.dispatcher);
      },
      run: ({ call, view }) => toolError(flawIn(name, call, view) ?? ""),
    });
    const tools: BuiltInTool[] = [
      {
        name: SEARCH_TOOLS,
        definition: (view) =>
          searches(view) ? searchDefinition(view.toolServers, modeOf(view) === "code") : undefined,
        run: ({ call, view }) => answerSearch(view, call.arguments, modeOf(view) === "code"),
      },
      wrapper(CALL_TOOL, CALL_DEFINITION),
      wrapper(CALL_READ_ONLY_TOOL, CALL_READ_ONLY_DEFINITION),
      {
        name: RUN_CODE,
        runsScript: true,
        definition: (view) => (modeOf(view) === "code" ? RUN_CODE_DEFINITION : undefined),
        async run(context) {
          const { runCode, ScriptThreads } = await import("./scripts/run-code.ts");
          state.threads ??= new ScriptThreads(() => gateway.config.limits);
          return runCode(context, state.threads, gateway.dispatcher);
        },
      },
    ];
    return {
      ...readOnly.hooks,
      stop,
      tools: tools.filter(({ name }) => names.includes(name)),
      listFilter(view) {
        if (!searches(view)) return undefined;
        const pinned = new RuleIndex<Naming>([{ tools: view.profile.settings.alwaysList ?? config.alwaysList ?? [] }]);
        return (route) => pinned.naming(route).length > 0;
      },
    };
  },
};

function ownTools(config: Config): string[] {
  return [...new Set([config, ...config.profiles.values()].flatMap(({ discovery = "list" }) => OWN_TOOLS[discovery]))];
}
