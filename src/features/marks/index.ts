import { type FeatureRoute, SLOW_ROUTE_MS } from "../../admin/route.ts";
import type { Route } from "../../catalog/route.ts";
import type { Config } from "../../config/types.ts";
import { type CallContext, ServerCall } from "../../gateway/call-context.ts";
import { decideNow } from "../../gateway/core/judge.ts";
import type { Feature, FeatureContext } from "../../gateway/feature.ts";
import { ASKS } from "../../policy/policy.ts";
import { RuleIndex } from "../../policy/rules.ts";
import { maskUri } from "../../secrets/mask.ts";
import { SlotTable } from "../../util/slot-table.ts";
import { NOTHING_SEEN, type Read } from "./caller-marks.ts";
import { Marks } from "./marks.ts";

const LONGEST_ORIGIN = 120;
const ignore = (): void => {};

interface State {
  marks: Marks;
  gateway: FeatureContext;
  /** The marked calls that are open. What they have yet to deliver must not find their caller's marks gone. */
  open: SlotTable<Read>;
}

const adminRoutes: FeatureRoute<State>[] = [
  {
    method: "GET",
    path: "/api/marks",
    merge: "list",
    timeoutMs: SLOW_ROUTE_MS,
    async answer({ marks, gateway }) {
      // Each window is a caller of its own, though all are `local`.
      const scope = gateway.mode === "serve" ? "" : ` ${process.pid}`;
      return { marks: (await marks.list()).map(({ version: _, ...each }) => ({ id: each.caller + scope, ...each })) };
    },
  },
  {
    method: "GET",
    path: "/api/marks/in-use",
    merge: "each",
    answer: ({ gateway }) => ({ inUse: Object.keys(gateway.config.policy.marks).length > 0 }),
  },
  {
    method: "POST",
    path: "/api/callers/:who/clear-marks",
    merge: "each",
    async answer({ marks, gateway, open }, { admin }, { who = "" }) {
      const cleared = await marks.clear(who);
      if (cleared) gateway.audit.event("marks", { action: "cleared", caller: who, admin });
      await Promise.all([...open].map((read) => read.caller === who && renew(marks, read)));
      return { cleared };
    },
  },
];

/** Marks a caller with what it reads, for rules that read `seen`. */
export const marks: Feature<State> = {
  shared: {
    name: "marks",
    of: ({ policy }) => policy.marks,
    apply: (own, theirs: Config["policy"]["marks"]) => ({ ...own, policy: { ...own.policy, marks: theirs } }),
  },

  start: (gateway) => ({ marks: new Marks(gateway), gateway, open: new SlotTable() }),

  adminRoutes,

  hooks({ config, state }) {
    const { marks, open } = state;
    if (Object.keys(config.policy.marks).length === 0) return {};
    const readIn = reads(config);
    return {
      log(context) {
        context.seen ??= marks.atCall(context.view.caller.id);
        return ignore;
      },
      admit: (context) => (context.seen ? undefined : judgeWithMarks(context, state)),
      // Before the call is sent, so that nothing of it can reach the caller first: no progress, question or error.
      prepare(context) {
        const read = readIn(context, context.route);
        if (!read) return undefined;
        const ticket = open.add(read);
        context.onEnd(() => open.delete(ticket) && renew(marks, read));
        if (context.call.stateless && asksOnceMarked(context)) context.call.stateless = false;
        return context.seen ? marks.add(read, context.seen) : renew(marks, read);
      },
      // A reload may have marked its tool since the call was sent.
      result(context, outcome) {
        const read = context.view.snapshot === context.snapshot ? undefined : readIn(context, context.route);
        return (read && renew(marks, read)?.then(() => outcome)) ?? outcome;
      },
      revealed(context, route) {
        const read = readIn(context, route);
        return read && marks.add(read, context.seen ?? NOTHING_SEEN);
      },
      sweep() {
        for (const read of open) void renew(marks, read);
      },
    };
  },
};

/** Sets a read's marks again, if they have lapsed or been cleared since it began. Never rejects. */
function renew(marks: Marks, read: Read): Promise<void> | undefined {
  const seen = marks.atCall(read.caller);
  return (seen ? marks.add(read, seen) : marks.load(read.caller).then((loaded) => marks.add(read, loaded)))?.catch(
    ignore,
  );
}

/** A later round would need consent for the call's own mark, which no round can get. So the gateway holds the call. */
function asksOnceMarked({ view, route }: ServerCall): boolean {
  return view.snapshot.policy
    .naming(route)
    .some(({ condition, effect, observe }) => condition?.readsSeen && !observe && ASKS.includes(effect));
}

async function judgeWithMarks(context: CallContext, { marks, gateway }: State): Promise<void> {
  context.seen = await marks.load(context.view.caller.id);
  if (!(context instanceof ServerCall)) return;
  decideNow(context);
  // The replica that the call entered by may have rules on `seen` that this one lacks.
  gateway.pipeline.beforeSend(context);
}

/** Gives what a call to a route reads, if that is marked. A pattern names tools, prompts and resources alike. */
function reads({ policy }: Config): (context: CallContext, route: Route) => Read | undefined {
  const index = new RuleIndex(
    Object.entries(policy.marks).map(([name, all]) => ({ name, tools: all, prompts: all, resources: all })),
  );
  const known = new WeakMap<Route, Omit<Read, "caller">>();
  const describe = (route: Route): Omit<Read, "caller"> => ({
    names: index.naming(route).map(({ name }) => name),
    origin: `${route.server.name}/${maskUri(route.name, LONGEST_ORIGIN)}`,
  });
  return ({ view }, route) => {
    const { names, origin } = known.get(route) ?? known.getOrInsert(route, describe(route));
    return names.length > 0 ? { caller: view.caller.id, names, origin } : undefined;
  };
}
