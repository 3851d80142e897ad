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
  SEARCH_TOOLS,
  searchDefinition,
} from "./definitions.ts";
import { ReadOnlyCalls } from "./read-only.ts";
import { answerSearch } from "./search-tools.ts";
import { settings } from "./settings.ts";

/** `discovery: search`: the model finds tools with `search_tools` and runs them through one of two wrappers. */
export const search: Feature<ReadOnlyCalls> = {
  settings,

  catalog: (config) => ({ reservedNames: isUsed(config) ? [SEARCH_TOOLS, CALL_TOOL, CALL_READ_ONLY_TOOL] : [] }),

  start: () => new ReadOnlyCalls(),

  hooks({ config, state: readOnly, gateway }) {
    if (!isUsed(config)) return readOnly.inUse ? readOnly.hooks : {};
    readOnly.inUse = true;
    const searches = ({ profile }: View): boolean => (profile.settings.discovery ?? config.discovery) === "search";
    const wrapper = (name: string, definition: Json): BuiltInTool => ({
      name,
      definition: (view) => (searches(view) ? definition : undefined),
      delegate(call, view) {
        if (flawIn(name, call, view)) return undefined;
        const inner = innerCall(call, view);
        if (name === CALL_READ_ONLY_TOOL) readOnly.add(inner);
        return runInnerCall(inner, view, gateway.dispatcher);
      },
      run: ({ call, view }) => toolError(flawIn(name, call, view) ?? ""),
    });
    return {
      ...readOnly.hooks,
      tools: [
        {
          name: SEARCH_TOOLS,
          definition: (view) => (searches(view) ? searchDefinition(view.toolServers) : undefined),
          run: ({ call, view }) => answerSearch(view, call.arguments),
        },
        wrapper(CALL_TOOL, CALL_DEFINITION),
        wrapper(CALL_READ_ONLY_TOOL, CALL_READ_ONLY_DEFINITION),
      ],
      listFilter(view) {
        if (!searches(view)) return undefined;
        const pinned = new RuleIndex<Naming>([{ tools: view.profile.settings.alwaysList ?? config.alwaysList ?? [] }]);
        return (route) => pinned.naming(route).length > 0;
      },
    };
  },
};

function isUsed(config: Config): boolean {
  return [config, ...config.profiles.values()].some(({ discovery }) => discovery === "search");
}
