import type { VNode } from "preact";
import type { ToolList } from "../../admin/model.ts";
import { lockCommand } from "../../features/lock/command.ts";
import { visible } from "../../json/readable.ts";
import { count } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { ToolName } from "../parts/tool-name.tsx";
import { Diff } from "./diff.tsx";

const MAX_SHOWN = 20;

export function HeldChanges({ changes }: { changes: ToolList["held"] }): VNode[] {
  return [...Map.groupBy(changes, ({ config }) => config)].map(([config, own]) => (
    <section key={config} class="card padded stack held" aria-label="Held back">
      <p>
        <Badge tone="warn">{count(own.length, "change")} held back</Badge>{" "}
        <span class="muted">
          Clients do not see these. To accept them, run <code>{visible(lockCommand(config))}</code>
        </span>
      </p>
      {own.slice(0, MAX_SHOWN).map((change) => (
        <details key={`${change.server}/${change.list}/${change.tool}/${change.current}`} open={own.length <= 2}>
          <summary>
            <ToolName server={change.server} tool={change.tool ?? "(instructions)"} /> {change.kind}
          </summary>
          <Diff change={change} />
        </details>
      ))}
      {own.length > MAX_SHOWN && <p class="muted">Search for “hidden by the lock” to list every such tool.</p>}
    </section>
  ));
}
