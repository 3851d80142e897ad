import * as z from "zod";
import type { Plugin } from "../../api.ts";
import type { Route } from "../../catalog/route.ts";
import type { Settings } from "../../config/load.ts";
import type { Parsed } from "../../config/schema/extensions.ts";
import { duration, nonEmptyText } from "../../config/schema/values.ts";
import type { CallContext } from "../../gateway/call-context.ts";
import { cachedPrivately } from "../../gateway/core/cache-scope.ts";
import type { Feature } from "../../gateway/feature.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { innerResult } from "../../protocol/tasks.ts";
import { loadPlugins, type PluginModule } from "./load.ts";
import { PluginRun } from "./run.ts";

const limits = {
  plugin: duration.prefault("10s").describe("How long one hook of a plug-in, or loading its module, may take."),
};

declare module "../../config/types.ts" {
  interface Config {
    /** The config's modules, then those that were given to `createGateway`. */
    plugins: (PluginModule | { given: Plugin })[];
  }
  interface Limits extends Parsed<typeof limits> {}
}

const settings: Settings = {
  file: {
    plugins: z
      .array(nonEmptyText)
      .default([])
      .describe(
        "Modules whose default export checks calls and results. They are trusted code, and run in the gateway and " +
          "in commands such as `check`. One that cannot be loaded is a config error. A reload takes up changes to " +
          "this list, and refuses calls that are still waiting when a plug-in is added. A change to a module's code " +
          "needs a restart.",
      ),
  },
  limits,
  read(config, file) {
    config.plugins = (config.plugins as unknown as string[]).map((path, index) => ({
      path: file.source.resolve(path),
      position: file.positionOf(["plugins", index]),
    }));
    if (config.files.length > 0)
      config.files.push(...config.plugins.flatMap((each) => ("path" in each ? each.path : [])));
  },
};

/** Users' own checks on every call to a server. They run after the rules, so they can only narrow what those allow. */
export const plugins: Feature<WeakMap<CallContext, PluginRun>, Plugin[]> = {
  settings,

  compile: (config) => loadPlugins(config.path, config.plugins, config.limits.plugin),

  shared: {
    name: "plugins",
    of: (_config, compiled) => compiled.map(({ name }) => name),
    // Code does not pass between replicas, so a plug-in that is missing here denies every call.
    apply(own, names: string[], compiled) {
      const missing = names.filter((name) => !compiled.some((plugin) => plugin.name === name));
      const deny = "It is not yet loaded on every replica of the gateway. Try again in a minute.";
      return { ...own, plugins: missing.map((name) => ({ given: { name, beforeCall: () => ({ deny }) } })) };
    },
  },

  start: () => new WeakMap(),

  hooks({ config, compiled, state: runs, gateway }) {
    if (compiled.length === 0) return {};
    const before = compiled.filter((plugin) => plugin.beforeCall);
    const after = compiled.filter((plugin) => plugin.afterCall);
    // Both hooks get the same `call` object, so a plug-in can key its own state by it.
    const runOf = (context: CallContext, route: Route): PluginRun =>
      runs.getOrInsertComputed(
        context,
        () => new PluginRun(context.call, route, config.limits.plugin, gateway.closing),
      );

    return {
      admit: (context) =>
        context.route && before.length > 0 ? runOf(context, context.route).before(before) : undefined,
      beforeSend({ snapshot }) {
        const added = compiled.find((plugin) => !snapshot.of(plugins).includes(plugin));
        if (!added) return;
        const message = "A plug-in was added while this call waited. Call again.";
        throw new GatewayError("denied", message, { reason: `plugin:${added.name} (reloaded)` });
      },
      result(context, outcome) {
        const { method } = context.call;
        // A subscription's result is empty, and withholding it would not end the subscription.
        if (outcome.kind !== "complete" || method === "resources/subscribe") return outcome;
        // A plug-in may treat each caller differently.
        if (after.length === 0) return cachedPrivately(outcome);
        const { result, replace } = innerResult(method, outcome);
        return runOf(context, context.route)
          .after(after, result)
          .then((checked) => cachedPrivately(replace(checked)));
      },
    };
  },
};
