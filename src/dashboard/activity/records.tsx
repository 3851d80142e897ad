import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Activity, ActivityRow } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { count, latency, moment } from "../format.ts";
import { Empty } from "../parts/empty.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { type Column, Table } from "../parts/table.tsx";
import { usePoll } from "../poll.ts";
import { type Query, searchOf } from "../request.ts";
import { EndingBadge } from "./ending-badge.tsx";
import { explanationOf } from "./events.ts";
import { RecordDrawer } from "./record-drawer.tsx";
import { follow, isSearching, PAGE } from "./stream.ts";
import { ScriptLink, Subject } from "./subject.tsx";

function extentOf({ older, searchedTo, unreachable }: Activity, searching: boolean): string {
  if (older === null) return unreachable ? "" : ", which is all";
  const to = searchedTo ? ` to ${moment(searchedTo)}` : "";
  return searching ? ` so far, searching back${to}…` : to && `, back${to}`;
}

export function Records({ filters }: { filters: Query }): VNode {
  const [paused, setPaused] = useState(false);
  const [wanted, setWanted] = useState(PAGE);
  const [open, setOpen] = useState<ActivityRow>();
  const live = usePoll<Activity>("activity", 1500, async (last) =>
    last && (paused || open) && !isSearching(last, wanted) ? last : follow(filters, wanted, last),
  );
  const searching = live.data !== undefined && isSearching(live.data, wanted);
  // A search goes on at once, not at the next poll.
  useEffect(() => void (searching && live.refresh()), [searching, live.data]);
  const columns: Column<ActivityRow>[] = [
    { title: "Time", look: "time muted", cell: ({ time }) => moment(time) },
    {
      title: "Call or event",
      look: "subject",
      cell: (row) => (
        <>
          <button type="button" class="row-link" onClick={() => setOpen(row)}>
            <Subject row={row} />
          </button>
          {!filters.script && <ScriptLink row={row} />}
        </>
      ),
    },
    { title: "Caller", look: "caller", cell: ({ caller = "" }) => visible(caller) },
    { title: "Outcome", look: "outcome", cell: (row) => <EndingBadge row={row} /> },
    { title: "Reason", look: "reason muted", cell: (row) => visible(explanationOf(row)) },
    { title: "Took", look: "figure xs wide", cell: ({ durationMs }) => latency(durationMs) },
  ];
  return (
    <section class="card activity">
      <Loaded from={live}>
        {(shown) => {
          const { rows, older, unreachable } = shown;
          const lookFurther = (): void => {
            setPaused(true);
            setWanted(rows.length + PAGE);
          };
          const togglePause = (): void => {
            setPaused(!paused);
            setWanted(PAGE);
          };
          return (
            <>
              <header>
                <span class="muted">
                  {count(rows.length, "record")}
                  {extentOf(shown, searching)}
                  {paused && " (paused)"}
                </span>
                <button type="button" onClick={togglePause}>
                  {paused ? "Resume" : "Pause"}
                </button>
              </header>
              {!!unreachable && (
                <p class="notice warn">Records may be missing: {count(unreachable, "replica")} did not answer.</p>
              )}
              {rows.length > 0 ? (
                <Table label="Activity" columns={columns} rows={rows} keyOf={({ id }) => id} />
              ) : (
                <Nothing filters={filters} searching={searching} />
              )}
              {older && !searching && (
                <footer>
                  <span>Older records have not been searched.</span>
                  <button type="button" onClick={lookFurther}>
                    Look further back
                  </button>
                </footer>
              )}
            </>
          );
        }}
      </Loaded>
      {open && <RecordDrawer row={open} onClose={() => setOpen(undefined)} />}
    </section>
  );
}

function Nothing({ filters, searching }: { filters: Query; searching: boolean }): VNode {
  if (searching) return <Empty title="Searching…" />;
  if (!searchOf(filters)) return <Empty title="No activity yet">Calls appear here as they are made.</Empty>;
  const byName = filters.caller || filters.server || filters.tool;
  return <Empty title="No record matches">{byName && "Give a whole name, or use * for any text."}</Empty>;
}
