import type { Limits } from "../config/types.ts";
import { APPS, TASKS } from "../protocol/capabilities.ts";
import type { Instance } from "../upstream/pool/instance.ts";
import { withTimeout } from "../util/timeout.ts";
import type { Hooks } from "./hooks.ts";
import { outageOf } from "./outages.ts";
import type { View } from "./view.ts";

/** What the gateway says of itself in a handshake. */
export interface Description {
  /** Of both eras: each adapter leaves out the other's tasks. */
  capabilities: typeof CAPABILITIES & { tasks?: object; extensions?: Record<string, object | undefined> };
  instructions: string | undefined;
}

type ExtensionHook = NonNullable<Hooks["extensions"]>;

/** Offered whatever the servers have now, because a server may arrive later and capabilities cannot change. */
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  logging: {},
  completions: {},
};

/**
 * Instructions can be given only in the handshake, so it waits briefly for servers that have never been started on
 * this machine. Every later handshake takes their instructions from the cache, and waits for nothing.
 */
export async function describe(view: View, limits: Limits, extensions: readonly ExtensionHook[]): Promise<Description> {
  if (view.loading) await view.keepAliveDuring(view.loading);
  const instances = [...view.instances.values()].filter(({ server }) => view.reveals(server.config.name));
  const unknown = instances.filter(({ info, cached, server }) => !info && !cached.triedBefore && !server.awaitsProject);
  await Promise.all(
    unknown.map((instance) => {
      instance.start();
      const left = instance.supervisor.startedAt + limits.firstHandshake - performance.now();
      return left >= 1 && withTimeout(instance.settled(), { milliseconds: left, message: false });
    }),
  );
  const parts = instances.flatMap((instance) => instructionsOf(view, instance) ?? []);
  return {
    capabilities: {
      ...CAPABILITIES,
      ...optionalCapabilities(instances, extensions),
    },
    instructions: parts.join("\n\n") || undefined,
  };
}

/** Offered only if some server has them, since a client changes what it does when it sees them. */
function optionalCapabilities(
  instances: readonly Instance[],
  hooks: readonly ExtensionHook[],
): Partial<Description["capabilities"]> {
  const all = instances.flatMap(({ info }) => info?.capabilities ?? []);
  const tasks = all.some((each) => each.get("tasks")?.get("requests")?.get("tools")?.get("call"));
  const extensions = [
    ...[APPS, TASKS].filter((name) => all.some((each) => each.get("extensions")?.get(name))).map((name) => [name, {}]),
    ...hooks.flatMap((hook) => Object.entries(hook(instances))).filter(([, settings]) => settings),
  ];
  return {
    ...(tasks && { tasks: { list: {}, cancel: {}, requests: { tools: { call: {} } } } }),
    ...(extensions.length > 0 && { extensions: Object.fromEntries(extensions) }),
  };
}

function instructionsOf(view: View, instance: Instance): string | undefined {
  const { server, info } = instance;
  const { name, description } = server.config;
  const own = info?.instructions;
  const held = own && view.catalog.hidesInstructions(server.config, own);
  const shown = own && !held && view.catalog.shownInstructions(own);
  const text = [description, outageOf(view, instance), shown].filter(Boolean).join("\n\n");
  const start = view.catalog.sections.get(name)?.namespace.start;
  if (!text || (!start && view.instances.size === 1)) return text || undefined;
  return `# ${name}${start ? ` (its tools and prompts are named ${start}*)` : ""}\n\n${text}`;
}
