import type { VNode } from "preact";
import type { CallerStats, Overview, ToolStats } from "../../admin/model.ts";
import { compact, integer, latency, percent } from "../format.ts";
import type { Column } from "../parts/table.tsx";
import { Name, ToolName } from "../parts/tool-name.tsx";
import { linkTo } from "../route.ts";
import { Ranking } from "./ranking.tsx";

const ALARMING_SHARE = 0.05;

const toolKey = ({ server, tool }: ToolStats): string => `${server}/${tool}`;

/** "(unknown)" and "(other)" stand for many names, so no filter by name would find their calls. */
export function activityOf({ server, tool }: Pick<ToolStats, "server" | "tool">): string {
  return linkTo("activity", /^\((unknown|other)\)$/.test(tool) ? {} : { server, tool });
}

const TOOL: Column<ToolStats> = {
  title: "Tool",
  cell: ({ server, tool }) => (
    <a class="row-link" href={activityOf({ server, tool })}>
      <ToolName server={server} tool={tool} />
    </a>
  ),
};

const CALLER: Column<CallerStats> = {
  title: "Caller",
  cell: ({ caller }) => (
    <a class="row-link" href={linkTo("activity", { caller })}>
      <Name of={caller} />
    </a>
  ),
};

const FAILED: Column<ToolStats> = {
  title: "Failed",
  look: "figure s",
  cell: ({ errors, calls }) => (
    <span title={percent(errors, calls)}>
      <b class={errors >= calls * ALARMING_SHARE ? "toned bad" : ""}>{integer(errors)}</b>
      <span class="muted"> of {compact(calls)}</span>
    </span>
  ),
};

function tally<Key extends string>(title: string, key: Key, look = ""): Column<Record<Key, number>> {
  return {
    title,
    look: `figure xs ${look}`,
    cell: (row) => <span class={row[key] ? "" : "muted"}>{integer(row[key])}</span>,
  };
}

function timing(key: "p50" | "p95" | "p99", look = ""): Column<ToolStats> {
  return {
    title: key,
    look: `figure xs ${look}`,
    cell: (row) => (key === "p95" ? <b>{latency(row[key])}</b> : latency(row[key])),
  };
}

function share(total: number): Column<{ calls: number }> {
  return {
    title: "Share",
    look: "s wide",
    cell: ({ calls }) => <progress max={total} value={calls} title={percent(calls, total)} />,
  };
}

export function Rankings({ overview }: { overview: Overview }): VNode {
  const { failing, slowest, busiest, callers, total } = overview;
  const calls = tally("Calls", "calls");
  const usage = [share(total.calls), calls, tally("Errors", "errors"), tally("Denied", "denied", "wide")];
  const kinds = [
    tally("Tool error", "toolError", "wide"),
    tally("Timeout", "timeout", "wide"),
    tally("Crashed", "crashed", "wide"),
  ];
  return (
    <div class="halves">
      <Ranking<ToolStats>
        title="Most failing"
        none="No tool failed in this range"
        rows={failing}
        keyOf={toolKey}
        columns={[TOOL, ...kinds, FAILED]}
      />
      <Ranking<ToolStats>
        title="Slowest"
        none={total.calls > 0 ? "No call ran in this range" : undefined}
        rows={slowest}
        keyOf={toolKey}
        columns={[TOOL, tally("Calls", "calls", "wide"), timing("p50", "wide"), timing("p95"), timing("p99", "wide")]}
      />
      <Ranking<CallerStats>
        title="Callers"
        rows={callers}
        keyOf={({ caller }) => caller}
        columns={[CALLER, ...usage]}
      />
      <Ranking<ToolStats> title="Busiest" rows={busiest} keyOf={toolKey} columns={[TOOL, ...usage]} />
    </div>
  );
}
