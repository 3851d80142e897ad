import type { VNode } from "preact";
import { windowLabel } from "../../admin/window-label.ts";
import { visible } from "../../json/readable.ts";
import { count, span } from "../format.ts";
import { Empty } from "../parts/empty.tsx";
import { isDown, type ViewProps } from "../system.ts";
import { ServerRow } from "./server-row.tsx";

export function ServersView({ system, refresh }: ViewProps): VNode {
  const down = system.servers.filter(isDown).length;
  return (
    <>
      <div class="heading">
        <h1>Servers</h1>
        <span class="muted">
          {count(system.servers.length, "server")}, {down || "none"} down
        </span>
      </div>
      {system.processes.length === 0 && (
        <div class="card">
          <Empty title="No gateway is running">
            Servers appear here when <code>manifold serve</code> or a client's <code>manifold stdio</code> starts.
          </Empty>
        </div>
      )}
      {system.processes.map(({ id, command, pid, host, config, startedAt, unreachable, client, project }) => {
        const label = visible(windowLabel({ client, project }));
        const servers = system.servers
          .filter(({ process }) => process === id)
          .sort((a, b) => Number(isDown(b)) - Number(isDown(a)));
        return (
          <section key={id} class="card">
            <header class="process">
              <h2>manifold {command}</h2>
              {label && (
                <span class="clip" title={label}>
                  {label}
                </span>
              )}
              <span class="muted">
                pid {pid} on {host} · up {span(Date.now() - startedAt)}
              </span>
              <code class="muted clip">{visible(config)}</code>
            </header>
            {servers.length === 0 && (
              <Empty title={unreachable ? "This process does not answer" : "No servers are configured"}>
                {unreachable}
              </Empty>
            )}
            {servers.map((server) => (
              <ServerRow key={server.name} server={server} refresh={refresh} />
            ))}
          </section>
        );
      })}
    </>
  );
}
