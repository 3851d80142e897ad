import type { VNode } from "preact";
import { isDown, outageText } from "../../admin/attention.ts";
import type { ServerStatus, WithProcess } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { useAction } from "../action.ts";
import { count, span, type Tone } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { Code } from "../parts/code.tsx";
import { Facts } from "../parts/facts.tsx";
import { setParams } from "../route.ts";
import { ask } from "../session.ts";

const STATES: Record<ServerStatus["state"], { label: string; tone: Tone }> = {
  idle: { label: "Idle", tone: "quiet" },
  starting: { label: "Starting", tone: "warn" },
  ready: { label: "Ready", tone: "good" },
  restarting: { label: "Restarting", tone: "bad" },
  failed: { label: "Down", tone: "bad" },
};
const DOWN_FOR_SOME = { label: "Down for some", tone: "bad" } as const;

export function ServerRow({ server, refresh }: { server: WithProcess<ServerStatus>; refresh(): void }): VNode {
  const { name, process, since, era, instances, restarts, exit, stderr } = server;
  const { label, tone } = server.downFor && server.state === "failed" ? DOWN_FOR_SOME : STATES[server.state];
  const action = useAction();
  const restart = ({ detail: clicks }: MouseEvent): void => {
    // The second click of a double click would restart it again, or land on another row if the page has shifted.
    if (clicks <= 1) void action.run(() => ask("POST /api/servers/restart", { process, server: name }).then(refresh));
  };
  return (
    <article class="server" aria-label={name}>
      <h3>
        {visible(name)} {server.required && <small class="muted">required</small>}
      </h3>
      <p>
        <Badge tone={tone}>{label}</Badge>{" "}
        {since && (
          <span class="muted" title={new Date(since).toLocaleString()}>
            for {span(Date.now() - since)}
          </span>
        )}
      </p>
      <Facts of={{ Era: era ?? "–", Instances: instances, Restarts: restarts, "Last exit": exit ?? "–" }} />
      <div class="server-actions">
        <button type="button" onClick={() => setParams({ log: name })}>
          Log
        </button>
        <button type="button" aria-busy={action.busy} onClick={restart}>
          Restart
        </button>
      </div>
      {action.problem && (
        <p class="notice bad" role="alert">
          {action.problem}
        </p>
      )}
      {isDown(server) && <p class="notice bad">{visible(outageText(server).replace(/\s+/g, " "))}</p>}
      {stderr.length > 0 && (
        <details open={isDown(server) || undefined}>
          <summary>Last {count(stderr.length, "line")} of stderr</summary>
          <Code label="stderr" text={stderr.map(visible).join("\n")} />
        </details>
      )}
    </article>
  );
}
