import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import type { Session } from "../admin/model.ts";
import { ActivityView } from "./activity/view.tsx";
import { ApprovalsView } from "./approvals/view.tsx";
import { OverviewView } from "./overview/view.tsx";
import { Badge } from "./parts/badge.tsx";
import { Brand } from "./parts/brand.tsx";
import { Loaded } from "./parts/loaded.tsx";
import { PeopleView } from "./people/view.tsx";
import { usePoll } from "./poll.ts";
import { linkTo, route } from "./route.ts";
import { ServersView } from "./servers/view.tsx";
import { signOut } from "./session.ts";
import { useStore } from "./store.ts";
import { isDown, loadApprovals, loadSystem } from "./system.ts";
import { ToolsView } from "./tools/view.tsx";

const APPROVALS = { path: "approvals", title: "Approvals", View: ApprovalsView } as const;
const VIEWS = [
  { path: "", title: "Overview", View: OverviewView },
  { path: "servers", title: "Servers", View: ServersView },
  { path: "tools", title: "Tools", View: ToolsView },
  { path: "activity", title: "Activity", View: ActivityView },
  { path: "people", title: "People", View: PeopleView },
  APPROVALS,
] as const;

export function Shell({ session: { admin, approverOnly } }: { session: Session }): VNode {
  const { view, params } = useStore(route);
  const system = usePoll("system", 2000, approverOnly ? loadApprovals : loadSystem);
  const views = approverOnly ? ([APPROVALS] as const) : VIEWS;
  const { title, View } = views.find(({ path }) => path === view) ?? views[0];
  const down = system.data?.servers.filter(isDown).length ?? 0;
  const waiting = system.data?.approvals.length ?? 0;
  const offline = system.failure !== undefined && system.failure.status === undefined;
  useEffect(() => {
    document.title = `${title} · Manifold`;
    scrollTo(0, 0);
  }, [title]);

  return (
    <>
      <header class="top">
        <Brand />
        <nav aria-label="Views">
          {views.map((one) => (
            <a key={one.path} href={linkTo(one.path)} aria-current={one.title === title ? "page" : undefined}>
              {one.title}
              {one.path === "servers" && down > 0 && (
                <span class="count bad" title="Down">
                  {down}
                </span>
              )}
              {one.path === "approvals" && waiting > 0 && (
                <span class="count warn" title="Waiting">
                  {waiting}
                </span>
              )}
            </a>
          ))}
        </nav>
        <div class="account">
          {offline ? <Badge tone="bad">Offline</Badge> : system.data && <Badge tone="good">Live</Badge>}
          <span class="muted clip">{admin}</span>
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      {offline && (
        <p class="notice bad banner" role="alert">
          <strong>Disconnected.</strong> The gateway does not answer, so this may be out of date. Trying again…
        </p>
      )}
      <main class={offline ? "view stale" : "view"}>
        <Loaded from={system}>{(data) => <View system={data} params={params} refresh={system.refresh} />}</Loaded>
      </main>
    </>
  );
}
