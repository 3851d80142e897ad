import type { VNode } from "preact";
import { type Concern, concernsOf } from "../../admin/attention.ts";
import type { ToolStats } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { count, percent, span } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { linkTo } from "../route.ts";
import { processLabel, type SystemState } from "../system.ts";
import { activityOf } from "./rankings.tsx";

/** A tool needs attention once this share of its calls, and at least this many, have failed. */
const FAILING = { share: 0.2, errors: 3, shown: 3 };

type Row = Omit<Concern, "view"> & { link: string };

/** Those that depend on the chosen range, and so are Overview's alone. */
function failingTools(failing: ToolStats[]): Row[] {
  return failing
    .filter(({ errors, calls }) => errors >= FAILING.errors && errors >= calls * FAILING.share)
    .slice(0, FAILING.shown)
    .map(
      ({ server, tool, errors, calls }): Row => ({
        tone: "warn",
        kind: "Failing tool",
        subject: server ? `${server}/${tool}` : tool,
        why: `${percent(errors, calls)} of ${count(calls, "call")} failed`,
        processes: [],
        link: activityOf({ server, tool }),
      }),
    );
}

function rowsOf(system: SystemState, failing: ToolStats[]): Row[] {
  const { stale: why } = system;
  const found = concernsOf(system).map(({ view, ...concern }) => ({ ...concern, link: linkTo(view) }));
  const stale: Row[] = why
    ? [{ tone: "bad", kind: "Not checked", subject: "Out of date", why, processes: [], link: linkTo("") }]
    : [];
  return [...stale, ...found, ...failingTools(failing)];
}

export function Attention({ system, failing }: { system: SystemState; failing: ToolStats[] }): VNode {
  const concerns = rowsOf(system, failing);
  const running = system.processes.length > 0;
  return (
    <section class="card attention" aria-label="Needs attention">
      {concerns.map(({ tone, kind, subject, why, since, processes, link }) => (
        <a key={kind + subject + why} href={link}>
          <Badge tone={tone}>{kind}</Badge>
          <strong>{visible(subject)}</strong>
          <span class="why">{visible(why.replace(/\s+/g, " "))}</span>
          <span class="muted age">{since && span(Date.now() - since)}</span>
          {system.processes.length > 1 && processes.length > 0 && (
            <small class="muted where">{processes.map((id) => processLabel(system, id)).join(" · ")}</small>
          )}
        </a>
      ))}
      {concerns.length === 0 && (
        <p>
          <Badge tone={running ? "good" : "quiet"}>{running ? "All clear" : "Not running"}</Badge>
          <span class="muted">
            {running
              ? "No server is down, nothing is held or waiting, and the audit chain is intact."
              : "No gateway is running. What follows is history."}
          </span>
        </p>
      )}
    </section>
  );
}
