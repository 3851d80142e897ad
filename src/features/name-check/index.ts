import type { Config } from "../../config/types.ts";
import type { Feature, FeatureContext } from "../../gateway/feature.ts";
import { declaresEvents } from "../../protocol/events.ts";
import { family, type MetricFamily } from "../../telemetry/families.ts";
import { log } from "../../telemetry/log.ts";
import type { Server } from "../../upstream/pool/server.ts";
import type { Inventory, Listed } from "./matching.ts";
import { scopesOf } from "./scopes.ts";
import { type Unmatched, unmatchedPatterns } from "./unmatched.ts";

/** Servers add tools just after the handshake. */
const SETTLE_MS = 200;

/** Warns of each restriction that names a tool or prompt which its server does not have, once the list is known. */
export const nameCheck: Feature = {
  hooks({ config, gateway }) {
    const metrics = (): MetricFamily[] => {
      const help = "Restrictions that name a tool or prompt which no server lists.";
      return [family("gauge", "manifold_restrictions_unmatched", help, idleRestrictions(gateway).length)];
    };
    if (!hasRestrictions(config)) return { metrics };
    const logged = new Set<string>();
    let pending = false;
    const warn = (): void => {
      pending = false;
      if (gateway.closing.aborted || gateway.config !== config) return;
      for (const text of idleRestrictions(gateway)) {
        if (logged.size < logged.add(text).size) log.warn(`A restriction has no effect. ${text}`);
      }
    };
    // Many instances may fetch their lists at once.
    const listFetched = (): void => {
      if (!pending) setTimeout(warn, SETTLE_MS).unref();
      pending = true;
    };
    return { metrics, reloaded: warn, sweep: warn, listFetched };
  },
};

/** The mistakes in restrictions, by what the servers have listed so far and the lock pins. Starts nothing. */
export function idleRestrictions({ config, operator }: Pick<FeatureContext, "config" | "operator">): string[] {
  if (!hasRestrictions(config)) return [];
  const listed = operator.servers.map((server) => ({ server: server.config, inventory: knownTo(server, config) }));
  return mistakesIn(config, listed).map(({ message, fix }) => `${message} ${fix}`);
}

/** The mistakes in restrictions, by the lock alone. It pins denied tools too. */
export function mistakesByLock(config: Config): Unmatched[] {
  const listed = config.servers.map((server) => ({ server, inventory: { tools: pinned(server.name, config) } }));
  return config.lock ? mistakesIn(config, listed) : [];
}

function mistakesIn(config: Config, listed: readonly Listed[]): Unmatched[] {
  return [...unmatchedPatterns(config, listed)].filter(({ mistake }) => mistake);
}

function hasRestrictions(config: Config): boolean {
  return (
    config.servers.some(({ denyTools, denyPrompts }) => denyTools.length + denyPrompts.length > 0) ||
    scopesOf(config).some(([, { effect }]) => effect && effect !== "allow")
  );
}

function pinned(server: string, { lock }: Config): Inventory["tools"] {
  const pins = lock?.servers.get(server);
  return pins && [...pins.tools.keys(), ...pins.events.keys()].map((name) => ({ name }));
}

function knownTo(server: Server, config: Config): Inventory {
  const listed = (kind: "tools" | "prompts"): Inventory["tools"] => {
    const lists = server.knownLists(kind);
    const items = lists.flatMap((list) => list.items);
    return lists.length > 0 ? items.map((item) => ({ name: item.get("name")?.string ?? "" })) : undefined;
  };
  const tools = [listed("tools"), pinned(server.config.name, config)].filter((each) => each !== undefined);
  // Event types are not cached, so a pattern cannot be judged until a running server has listed them.
  const eventLists = [...server.instances].flatMap(({ lists }) => lists.list("events") ?? []);
  const events = eventLists.flatMap(({ items }) => items.map((item) => ({ name: item.get("name")?.string ?? "" })));
  const isKnown = tools.length > 0 && (eventLists.length > 0 || !declaresEvents(server.infoFor("full")));
  return { tools: isKnown ? tools.flat() : undefined, prompts: listed("prompts"), events };
}
