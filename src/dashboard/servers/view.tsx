import type { VNode } from "preact";
import { isDown } from "../../admin/attention.ts";
import { windowLabel } from "../../admin/window-label.ts";
import { visible } from "../../json/readable.ts";
import { count, moment } from "../format.ts";
import { Empty } from "../parts/empty.tsx";
import { setParams } from "../route.ts";
import type { ViewProps } from "../system.ts";
import { LogDrawer } from "./log-drawer.tsx";
import { ServerRow } from "./server-row.tsx";

export function ServersView({ system, params, refresh }: ViewProps): VNode {
  const down = system.servers.filter(isDown).length;
  const unknown = system.stale ?? system.serversUnlisted;
  return (
    <>
      <div class="heading">
        <h1>Servers</h1>
        {system.processes.length > 0 && (
          <span class="muted">
            {count(system.servers.length, "server")}, {down || "none"} {unknown ? "known to be down" : "down"}
          </span>
        )}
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
        // In the config's order whatever their state, so that no button moves under the pointer.
        const servers = system.servers.filter(({ process }) => process === id);
        return (
          <section key={id} class="card">
            <header class="process">
              <h2>manifold {command}</h2>
              {label && <span>{label}</span>}
              <span class="muted">{pid ? `pid ${pid} on ${host} · started ${moment(startedAt)}` : host}</span>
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
      {params.log && <LogDrawer server={params.log} onClose={() => setParams({ log: undefined })} />}
    </>
  );
}
