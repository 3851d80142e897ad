import type { AdminRoute, FeatureEndpoint } from "../admin/route.ts";
import type { Caller } from "../protocol/client.ts";
import type { Request } from "../protocol/message.ts";
import type { Feature, FeatureContext } from "./feature.ts";
import type { Hooks } from "./hooks.ts";
import type { Snapshot } from "./snapshot.ts";
import type { ViewHooks } from "./view.ts";

/** One gateway's features: the state of each, and their hooks under the config in force. */
export class RunningFeatures {
  /** In the order in which they run. */
  hooks: readonly Hooks[] = [];
  private readonly states = new Map<Feature, unknown>();
  private readonly ownHooks = new Map<Feature, Hooks>();
  private readonly addedHooks = new Map<Feature, Hooks[]>();
  private readonly gateway: FeatureContext;
  private readonly hooksChanged: (hooks: readonly Hooks[]) => void;

  constructor(gateway: FeatureContext, hooksChanged: (hooks: readonly Hooks[]) => void) {
    this.gateway = gateway;
    this.hooksChanged = hooksChanged;
  }

  async start(features: readonly Feature[]): Promise<void> {
    for (const feature of features) this.states.set(feature, await feature.start?.(this.gateway));
  }

  configure(snapshot: Snapshot): void {
    for (const feature of this.states.keys()) this.ownHooks.set(feature, this.hooksUnder(snapshot, feature));
    this.collectHooks();
  }

  get all(): Feature[] {
    return [...this.states.keys()];
  }

  stateOf<State>(feature: Feature<State>): State {
    return this.states.get(feature) as State;
  }

  get adminRoutes(): (AdminRoute & FeatureEndpoint)[] {
    return [...this.states].flatMap(([{ adminRoutes = [] }, state]) =>
      adminRoutes.map((route) => ({ ...route, answer: route.answer.bind(route, state) })),
    );
  }

  /** Adds hooks that run straight after a feature's own, under every config. */
  extend(feature: Feature, hooks: Omit<Hooks, keyof ViewHooks>): void {
    this.addedHooks.getOrInsert(feature, []).push(hooks);
    this.collectHooks();
  }

  /** A feature's hooks under some snapshot, with the state that it keeps here. */
  hooksUnder(snapshot: Snapshot, feature: Feature): Hooks {
    const { config } = snapshot;
    return feature.hooks({
      config,
      compiled: snapshot.of(feature),
      state: this.states.get(feature),
      gateway: this.gateway,
    });
  }

  /** Whether a client may yet come back with a further round of a call. */
  get expectsRounds(): boolean {
    return this.hooks.some((each) => each.awaitsClient?.());
  }

  /** Whether a request claims to be the next round of a call that is held here. */
  resumes(request: Request): boolean {
    return this.hooks.some((each) => each.resumes?.(request));
  }

  /** Gives up what is held for callers who have lost access and have no request open. */
  revoke(isRevoked: (caller: Caller) => boolean): void {
    for (const each of this.hooks) each.revoke?.(isRevoked);
  }

  wasShutOut(caller: Caller, since: number): boolean {
    return this.hooks.some((each) => each.wasShutOut?.(caller, since));
  }

  private collectHooks(): void {
    this.hooks = [...this.ownHooks].flatMap(([feature, own]) => [own, ...(this.addedHooks.get(feature) ?? [])]);
    this.hooksChanged(this.hooks);
  }
}
