import type { GatewayError } from "../../protocol/errors.ts";
import { hasOwnLogins } from "../oauth/authorizers.ts";
import type { Instance } from "./instance.ts";

const MAX_REMEMBERED = 100;

/** A server's failure for one caller, or for no caller in particular if `callerId` is empty. */
export interface Outage {
  callerId: string;
  failure: GatewayError;
  since: number;
  /** The server ran for somebody else meanwhile, so another's start says nothing about this caller. */
  partial: boolean;
}

/** Whether one server works. A failure outlasts its instance, which is stopped when nobody calls. */
export class ServerHealth {
  /** Whether the last attempt to run it succeeded, or it still runs for somebody. */
  started = false;
  private readonly byCaller = new Map<string, Outage>();
  private readonly server: { readonly instances: Iterable<Instance> };

  constructor(server: { readonly instances: Iterable<Instance> }) {
    this.server = server;
  }

  /** The failures that no start has disproved, oldest first. */
  get outages(): Outage[] {
    return [...this.byCaller.values()];
  }

  /** Whether it is being retried, and runs for nobody. */
  get failsForAll(): boolean {
    const instances = [...this.server.instances];
    return !instances.some(isReady) && instances.some((each) => each.supervisor.state === "failed" && faultOf(each));
  }

  failedFor({ callerId }: Instance): boolean {
    return this.byCaller.has(callerId);
  }

  stateChanged(instance: Instance): void {
    const { state, failure } = instance.supervisor;
    if (state === "ready") this.started = true;
    if (!failure && (state !== "ready" || this.byCaller.size === 0)) return;
    const instances = [...this.server.instances];
    const partial = instances.some(isReady);
    if (state === "failed") this.started &&= partial;
    const before = new Map(this.byCaller);
    if (state === "ready")
      this.forget((each) => !each.partial || !each.callerId || each.callerId === instance.callerId);
    for (const each of instances) {
      const { callerId, supervisor } = each;
      const fault = faultOf(each);
      if (!fault || (this.byCaller.size >= MAX_REMEMBERED && !this.byCaller.has(callerId))) continue;
      const earlier = before.get(callerId) ?? { since: supervisor.since, partial };
      this.byCaller.set(callerId, {
        callerId,
        failure: fault,
        since: earlier.since,
        partial: partial || earlier.partial,
      });
    }
  }

  /** After a restart by the operator. A caller who has left cannot be tried for, and would be reported for ever. */
  forgetUntried(): void {
    const tried = [...this.server.instances].filter(({ supervisor }) => supervisor.state !== "idle");
    const callers = new Set(tried.map(({ callerId }) => callerId));
    this.forget(({ callerId, partial }) => (partial || tried.length === 0) && !callers.has(callerId));
  }

  /** With new launch settings it is another server. */
  reset(): void {
    this.started = false;
    this.byCaller.clear();
  }

  private forget(isOver: (outage: Outage) => boolean): void {
    for (const outage of this.outages) if (isOver(outage)) this.byCaller.delete(outage.callerId);
  }
}

function isReady({ supervisor }: Instance): boolean {
  return supervisor.state === "ready";
}

/** It failed only for want of its caller's own login, which is not the operator's to mend. */
export function lacksLogin({ supervisor: { failure }, loginAccess, server }: Instance): boolean {
  return failure?.details.cause === "login" && (loginAccess !== "full" || hasOwnLogins(server.config));
}

function faultOf(instance: Instance): GatewayError | undefined {
  return lacksLogin(instance) ? undefined : instance.supervisor.failure;
}
