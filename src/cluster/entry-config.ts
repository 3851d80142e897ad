import { isDeepStrictEqual } from "node:util";
import { Profile } from "../catalog/profile.ts";
import { EFFECTS } from "../config/schema/policy.ts";
import { isAmong } from "../config/who.ts";
import type { ServerCall } from "../gateway/call-context.ts";
import { verdictUnder } from "../gateway/core/judge.ts";
import type { Feature } from "../gateway/feature.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Hooks } from "../gateway/hooks.ts";
import { compileSnapshot, type Snapshot } from "../gateway/snapshot.ts";
import { roleOf } from "../policy/approver-roles.ts";
import { GatewayError } from "../protocol/errors.ts";
import { sharedWith } from "../upstream/oauth/sharing.ts";
import { configUnder, groupsFrom, type Restrictions } from "./restrictions.ts";

const DIFFER =
  "The gateway's replicas are changing over to a new config, and this call has to wait for that. " +
  "Nothing was done. Try again in a minute.";

/** The restrictions of the replica by which a call entered, compiled at the replica that serves it. */
export class EntryConfig {
  /** Those of the features that share their settings. */
  readonly hooks: ReadonlyMap<Feature, Hooks>;
  /** This replica's own snapshot, whose servers it was compiled for. */
  readonly base: Snapshot;
  private readonly snapshot: Snapshot;
  private readonly restrictions: Restrictions;
  private readonly groups: Map<string, string[]>;

  static async compile(gateway: Gateway, restrictions: Restrictions): Promise<EntryConfig> {
    const base = gateway.snapshot;
    const features = gateway.features.all.filter(({ shared }) => shared && shared.name in restrictions.features);
    const snapshot = await compileSnapshot(configUnder(base, restrictions, features), features);
    const hooks = new Map(features.map((feature) => [feature, gateway.features.hooksUnder(snapshot, feature)]));
    return new EntryConfig(base, snapshot, restrictions, hooks);
  }

  private constructor(base: Snapshot, snapshot: Snapshot, restrictions: Restrictions, hooks: Map<Feature, Hooks>) {
    this.base = base;
    this.snapshot = snapshot;
    this.restrictions = restrictions;
    this.hooks = hooks;
    this.groups = new Map(restrictions.groups);
  }

  /** Throws unless the entry replica would make this call too, with no more consent than this one gets. */
  judge(context: ServerCall): void {
    const { call, view, route } = context;
    const { snapshot } = this;
    const { id, groups } = call.client.caller;
    const caller = { ...call.client.caller, groups: this.groups.get(id) ?? groups };
    const needsGroups = id.startsWith("user:") && snapshot.policy.variesByCaller;
    if (needsGroups && this.restrictions.groupsFrom !== groupsFrom(view.snapshot.config)) throw refusal("auth.oidc");
    const verdict = verdictUnder(context, snapshot, new Profile(view.scope.profile, snapshot.config), caller);
    if (verdict && EFFECTS.indexOf(verdict.effect) > EFFECTS.indexOf(context.verdict?.effect ?? "allow"))
      throw refusal(verdict.reason);
    const asked = context.verdict?.approveRules ?? [];
    const unasked = verdict?.approveRules?.find(
      (rule) => !asked.some((own) => roleOf(own) === roleOf(rule) && isDeepStrictEqual(own.approvers, rule.approvers)),
    );
    if (unasked) throw refusal(unasked.name);
    const theirs = this.restrictions.servers.find(({ name }) => name === route.server.name);
    if (isAmong(call.client.caller, sharedWith(route.server)) && !isAmong(caller, theirs?.sharedWith ?? []))
      throw refusal("oauth.sharedWith");
  }
}

function refusal(reason: string): GatewayError {
  return new GatewayError("denied", DIFFER, { reason: `${reason} (configs differ)` });
}
