import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { Loaded } from "../parts/loaded.tsx";
import { usePoll } from "../poll.ts";
import { setParams } from "../route.ts";
import { ask } from "../session.ts";
import type { ViewProps } from "../system.ts";
import { Attention } from "./attention.tsx";
import { Rankings } from "./rankings.tsx";
import { Traffic } from "./traffic.tsx";

const RANGES = { "5m": 300, "15m": 900, "1h": 3600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000 };
/** Keeps the tab's range while it shows other views. */
const LAST_RANGE = "manifold-range";

export function OverviewView({ system, params }: ViewProps): VNode {
  const wanted = params.range ?? sessionStorage.getItem(LAST_RANGE);
  const [chosen, range] = Object.entries(RANGES).find(([name]) => name === wanted) ?? ["15m", RANGES["15m"]];
  useEffect(() => sessionStorage.setItem(LAST_RANGE, chosen), [chosen]);
  const overview = usePoll(chosen, range > 3600 ? 30_000 : 2000, () => ask("GET /api/overview", { range }));
  return (
    <>
      <div class="heading">
        <h1>Overview</h1>
        <fieldset class="segments" aria-label="Time range">
          {Object.keys(RANGES).map((name) => (
            <button key={name} type="button" aria-pressed={name === chosen} onClick={() => setParams({ range: name })}>
              {name}
            </button>
          ))}
        </fieldset>
      </div>
      <Attention system={system} failing={overview.data?.failing ?? []} />
      <Loaded from={overview}>
        {(data) => (
          <>
            <Traffic overview={data} />
            <Rankings overview={data} />
          </>
        )}
      </Loaded>
    </>
  );
}
