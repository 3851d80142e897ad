import type { VNode } from "preact";
import type { LogEntry } from "../../admin/model.ts";
import { windowLabel } from "../../admin/window-label.ts";
import { visible } from "../../json/readable.ts";
import { integer, moment } from "../format.ts";
import { Drawer } from "../parts/drawer.tsx";
import { Empty } from "../parts/empty.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { usePoll } from "../poll.ts";
import { ask } from "../session.ts";

const LINES = 500;

/** A server's log from every process, running or ended, followed while it is open. */
export function LogDrawer({ server, onClose }: { server: string; onClose(): void }): VNode {
  const log = usePoll(server, 1000, () => ask("GET /api/servers/log", { server, lines: LINES }));
  const following = log.failure || log.late ? "The gateway does not answer." : "New lines appear as they are written.";
  return (
    <Drawer title={`Log of ${visible(server)}`} onClose={onClose}>
      <Loaded from={log}>
        {({ lines }) => (
          <>
            <p class="muted">
              {lines.length === LINES && `The last ${integer(LINES)} lines. `}
              {following}
            </p>
            {lines.length > 0 ? (
              <Lines lines={lines} />
            ) : (
              <Empty title="Nothing is logged">A log begins when the server writes to stderr, or fails.</Empty>
            )}
          </>
        )}
      </Loaded>
    </Drawer>
  );
}

function Lines({ lines }: { lines: LogEntry[] }): VNode {
  return (
    <div class="server-log" role="log" aria-label="Lines">
      <div>
        {lines.map((line, at) => (
          <>
            {line.pid !== lines[at - 1]?.pid && (
              <h4>{visible([windowLabel(line), `${line.mode} ${line.pid}`].filter(Boolean).join(", "))}</h4>
            )}
            <time class="muted">{moment(line.time)}</time>
            <span class={line.kind === "event" ? "muted" : undefined}>{visible(line.text)}</span>
          </>
        ))}
      </div>
    </div>
  );
}
