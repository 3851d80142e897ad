import type { VNode } from "preact";
import { ENDINGS } from "../format.ts";
import { Filter } from "../parts/filter.tsx";
import { searchOf } from "../request.ts";
import { linkTo, setParams } from "../route.ts";
import type { ViewProps } from "../system.ts";
import { ChainState } from "./chain-state.tsx";
import { Records } from "./records.tsx";
import { TimeRange } from "./time-range.tsx";

export function ActivityView({ params }: ViewProps): VNode {
  const { text, caller, server, tool, ending, since, until, script } = params;
  const filters = { text, caller, server, tool, ending, since, until, script };
  return (
    <>
      <div class="heading">
        <h1>Activity</h1>
        <ChainState />
      </div>
      <div class="filters">
        <Filter name="text" label="Search records" params={params} />
        <Filter name="caller" label="Caller or approver" params={params} />
        <Filter name="server" label="Server" params={params} />
        <Filter name="tool" label="Tool" params={params} />
        <select
          aria-label="Outcome"
          value={ending ?? ""}
          onChange={(event) => setParams({ ending: event.currentTarget.value })}
        >
          <option value="">Any outcome</option>
          {Object.entries(ENDINGS).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
          <option value="event">Events</option>
        </select>
        <TimeRange params={params} />
      </div>
      {script && (
        <p class="notice accent">
          One script and its calls. <a href={linkTo("activity")}>Show all activity</a>
        </p>
      )}
      <Records key={searchOf(filters)} filters={filters} />
    </>
  );
}
