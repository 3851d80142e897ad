import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Tools } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { Empty } from "../parts/empty.tsx";
import { Filter } from "../parts/filter.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { usePoll } from "../poll.ts";
import { setParams } from "../route.ts";
import { ask } from "../session.ts";
import type { ViewProps } from "../system.ts";
import { HeldChanges } from "./held-changes.tsx";
import { ToolList } from "./tool-list.tsx";
import { ViewAs } from "./view-as.tsx";

/** Why the list may be short. */
function noticesOf({ processes }: ViewProps["system"]): string[] {
  const notices = processes.flatMap(({ command, pid, unreachable, lockDamaged }) => [
    unreachable ? `The tools of ${command} ${pid} are missing. ${unreachable}` : [],
    lockDamaged ?? [],
  ]);
  return [...new Set(notices.flat())];
}

export function ToolsView({ system, params }: ViewProps): VNode {
  const { as, profile, q } = params;
  const catalog = usePoll(`${as} ${profile}`, 5000, async (last?: Tools) => {
    const answer = await ask("GET /api/tools", { as, profile, q, version: last?.version });
    return last && !answer.tools ? last : answer;
  });
  // A search keeps the rows until it has its own.
  useEffect(() => void catalog.refresh(), [q]);
  return (
    <>
      <div class="heading">
        <h1>Tools</h1>
        <div class="filters">
          <Filter name="q" label="Search tools" params={params} />
          <select
            aria-label="Order"
            value={params.order ?? ""}
            onChange={(event) => setParams({ order: event.currentTarget.value })}
          >
            <option value="">By server</option>
            <option value="cost">By context cost</option>
          </select>
        </div>
      </div>
      <ViewAs params={params} tools={catalog.data} />
      {noticesOf(system).map((notice) => (
        <p key={notice} class="notice bad" role="alert">
          {visible(notice)}
        </p>
      ))}
      <Loaded from={catalog}>
        {({ tools = [], held = [], as = [] }) => (
          <>
            <HeldChanges changes={held} />
            {tools.length > 0 ? (
              <ToolList key={`${q} ${params.order}`} tools={tools} as={as} system={system} params={params} />
            ) : (
              <section class="card">
                {q ? (
                  <Empty title="No tool matches">Try fewer words.</Empty>
                ) : (
                  <Empty title="No tools known">A server's tools appear here once it has started.</Empty>
                )}
              </section>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
