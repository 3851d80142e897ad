import type { Feature, FeatureContext } from "../../gateway/feature.ts";
import { awaitOwnList } from "../../gateway/own-list.ts";
import type { ListKind } from "../../protocol/lists.ts";
import type { MetricFamily } from "../../telemetry/families.ts";
import { family } from "../../telemetry/families.ts";
import { HoldReports } from "./holds.ts";
import { type Change, Lock, type Shown } from "./lock.ts";
import {
  byPinnedKind,
  type LockFile,
  lockPath,
  lockPlaces,
  lockText,
  PINNED,
  type PinnedKind,
  parseLock,
  readLock,
} from "./lock-file.ts";
import { withPinnedSkills } from "./skill-files.ts";

declare module "../../config/types.ts" {
  interface Config {
    /** `gateway.lock`, if there is one. */
    lock?: LockFile | undefined;
  }
}

/** Holds back the tools and instructions that differ from what `gateway.lock` pins. */
export const lock: Feature<HoldReports, Lock | undefined> = {
  settings: {
    read(config) {
      // A config that is no file has no place for a lock.
      if (config.files.length === 0) return;
      config.files.push(...lockPlaces(config.path));
      config.lock = readLock(lockPath(config.path));
    },
  },

  compile: (config) => config.lock && new Lock(config.lock),

  catalog: (_config, pins) => ({
    hidesItem: (server, kind, definition) => (isPinned(kind) ? pins?.holds(server, kind, definition) : undefined),
    hidesInstructions: (server, text) => pins?.holdsInstructions(server, text) ?? false,
  }),

  shared: {
    name: "lock",
    of: ({ lock }) => (lock ? lockText(lock.servers) : null),
    apply: (own, text: string | null) => ({ ...own, lock: text === null ? undefined : parseLock(text) }),
  },

  start: ({ audit }) => new HoldReports(audit),

  hooks({ config, compiled: pins, state: reports, gateway }) {
    reports.follow(config, pins);
    return {
      prepare: pins && awaitOwnList,
      result: pins && ((context, outcome) => withPinnedSkills(pins, context, outcome)),
      metrics: () => metricsOf(gateway),
    };
  },
};

/** The changes that the lock holds back, of all that the servers have listed so far. A damaged lock can tell of none. */
export function heldChanges(gateway: Pick<FeatureContext, "snapshot" | "operator">): Change[] {
  return gateway.snapshot.of(lock)?.damage ? [] : heldBack(gateway);
}

/** Starts nothing. */
function heldBack({ snapshot, operator }: Pick<FeatureContext, "snapshot" | "operator">): Change[] {
  const pins = snapshot.of(lock);
  if (!pins) return [];
  return operator.servers.flatMap((server) => {
    const section = snapshot.catalog.sections.get(server.config.name);
    const listings: Shown[] = [...server.instances].map(({ lists }) => ({
      instructions: lists.info?.instructions,
      lists: byPinnedKind((kind) => lists.list(kind)),
    }));
    // A change is still held once the instance that showed it has been dropped for being idle.
    if (!listings.some(({ lists }) => lists.tools)) {
      const { instructions } = server.info ?? {};
      listings.push(...server.knownLists("tools").map((tools) => ({ instructions, lists: { tools } })));
    }
    return section ? pins.heldOf(section, listings) : [];
  });
}

function isPinned(kind: ListKind): kind is PinnedKind {
  return Object.hasOwn(PINNED, kind);
}

function metricsOf(gateway: FeatureContext): MetricFamily[] {
  const held = Map.groupBy(heldBack(gateway), ({ server }) => server);
  const counts = gateway.config.servers.map(({ name }) => ({
    labels: { server: name },
    value: held.get(name)?.length ?? 0,
  }));
  return [family("gauge", "manifold_tools_held", "Tools and instructions that gateway.lock holds back.", counts)];
}
