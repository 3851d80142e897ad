import type { Disclosure } from "../audit/records.ts";
import { Catalog } from "../catalog/catalog.ts";
import type { CatalogHooks } from "../catalog/hooks.ts";
import type { Config } from "../config/types.ts";
import { Policy } from "../policy/policy.ts";
import type { Finder } from "../secrets/spans.ts";
import { dependsOnProject } from "../upstream/pool/instance-launch.ts";

/** The part of a feature that needs no running gateway, and so also serves `check`. */
export interface Compiler<Compiled = unknown> {
  /** Throws a `ConfigError` to refuse the config. It loads only the libraries that the config calls for. */
  compile?(config: Config): Compiled | Promise<Compiled>;
  catalog?(config: Config, compiled: Compiled): CatalogHooks;
  /** What else `audit.arguments: redacted` must mask. */
  secretFinders?(compiled: Compiled): Finder[];
}

/** A config and all that is compiled from it. It never changes: a reload swaps it whole. */
export interface Snapshot {
  readonly config: Config;
  readonly catalog: Catalog;
  readonly policy: Policy;
  readonly disclosure: Disclosure | undefined;
  /** Whether a window's project bears on what it is offered or allowed. */
  readonly readsProject: boolean;
  /** Whether a rule reads tools' annotations, which call records then hold for `audit replay`. */
  readonly readsAnnotations: boolean;
  /** What a feature compiled. */
  of<Compiled>(feature: Compiler<Compiled>): Compiled;
}

/** Throws a `ConfigError` if some part does not compile. */
export async function compileSnapshot(config: Config, features: readonly Compiler[]): Promise<Snapshot> {
  const compiled = new Map<Compiler, unknown>();
  for (const feature of features) compiled.set(feature, await feature.compile?.(config));
  // `keys` is what a record holds anyway, so by default the secret detector is not loaded.
  const audit = config.audit.arguments === "keys" ? undefined : await import("../audit/disclosure.ts");
  return {
    config,
    disclosure: audit?.compileDisclosure(
      config.audit.arguments,
      config.servers,
      features.flatMap((feature) => feature.secretFinders?.(compiled.get(feature)) ?? []),
    ),
    catalog: new Catalog(
      config,
      features.flatMap((feature) => feature.catalog?.(config, compiled.get(feature)) ?? []),
    ),
    policy: await Policy.compile(config),
    readsProject:
      config.servers.some(dependsOnProject) || config.policy.rules.some(({ when }) => when?.includes("project")),
    readsAnnotations: config.policy.rules.some(({ when }) => when?.includes("annotations")),
    of: <Compiled>(feature: Compiler<Compiled>) => compiled.get(feature) as Compiled,
  };
}
