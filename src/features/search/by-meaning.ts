import { isDeepStrictEqual } from "node:util";
import type { Feature, FeatureContext } from "../../gateway/feature.ts";
import { inTurns, mapInSlices } from "../../json/pieces.ts";
import { findable, searchable, useVectors } from "./search-tools.ts";
import type { Vectors } from "./vectors.ts";

/** Servers list at about the same time, and one pass serves them all. */
const INDEX_AFTER_MS = 200;

interface State {
  vectors?: Vectors | undefined;
  timer?: NodeJS.Timeout | undefined;
}

/** `search.model`: gives searches the tools' vectors, and makes those as soon as servers list their tools. */
export const searchByMeaning: Feature<State, typeof import("./vectors.ts") | undefined> = {
  compile: ({ search }) => search && import("./vectors.ts"),

  start: () => ({}),

  diagnose: async ({ search }) => (search ? (await import("./model-faults.ts")).modelFaults(search) : []),

  hooks({ config: { search }, compiled, state, gateway }) {
    if (!isDeepStrictEqual(search, state.vectors?.settings)) {
      void state.vectors?.close();
      state.vectors = search && compiled && new compiled.Vectors(search, gateway.stateDir, gateway.mode === "command");
    }
    const { vectors } = state;
    if (!vectors) return {};
    useVectors(gateway.snapshot, vectors);
    return {
      listFetched() {
        state.timer ??= setTimeout(() => void indexKnownTools(state, gateway), INDEX_AFTER_MS).unref();
      },
      stop() {
        clearTimeout(state.timer);
        return vectors.close();
      },
    };
  },
};

async function indexKnownTools(state: State, { operator, mode }: FeatureContext): Promise<void> {
  state.timer = undefined;
  if (mode !== "command")
    await state.vectors?.of(await inTurns(mapInSlices(findable(operator.knownTools), searchable)));
}
