import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { isDown } from "../admin/attention.ts";
import type { Session } from "../admin/model.ts";
import { ActivityView } from "./activity/view.tsx";
import { ApprovalsView } from "./approvals/view.tsx";
import { Banner } from "./banner.tsx";
import { OverviewView } from "./overview/view.tsx";
import { Badge } from "./parts/badge.tsx";
import { Brand } from "./parts/brand.tsx";
import { Loaded } from "./parts/loaded.tsx";
import { PeopleView } from "./people/view.tsx";
import { type Polled, usePoll } from "./poll.ts";
import { linkTo, route } from "./route.ts";
import { ServersView } from "./servers/view.tsx";
import { signOut } from "./session.ts";
import { useStore } from "./store.ts";
import { loadApprovals, loadSystem, type SystemState } from "./system.ts";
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
  const system = usePoll("system", 1000, approverOnly ? loadApprovals : loadSystem);
  const views = approverOnly ? ([APPROVALS] as const) : VIEWS;
  const { path, title, View } = views.find(({ path }) => path === view) ?? views[0];
  const down = system.data?.servers.filter(isDown).length ?? 0;
  const waiting = system.data?.approvals.filter(({ cancelledAt }) => !cancelledAt).length ?? 0;
  const { offline, partial } = contactOf(system);
  const stale = offline ? "The gateway does not answer." : system.failure?.message;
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
          {stale ? (
            <Badge tone="bad">Offline</Badge>
          ) : (
            system.data && <Badge tone={partial ? "warn" : "good"}>{partial ? "Partial" : "Live"}</Badge>
          )}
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
      {system.data && !stale && !approverOnly && path !== "" && <Banner system={system.data} view={path} />}
      <main class={offline ? "view stale" : "view"}>
        <Loaded from={system}>
          {(data) => (
            <View
              system={{ ...data, stale, unlisted: stale ?? data.unlisted }}
              params={params}
              refresh={system.refresh}
            />
          )}
        </Loaded>
      </main>
    </>
  );
}

/** `partial`: the page's own gateway answers, and some other process does not. Every answer then waits for that one. */
function contactOf({ data, failure, late }: Polled<SystemState>): { offline: boolean; partial: boolean } {
  const partial = Boolean(data?.unlisted) || (data?.processes.some(({ unreachable }) => unreachable) ?? false);
  return { offline: failure ? failure.status === undefined : Boolean(late) && !partial, partial };
}
