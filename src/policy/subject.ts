import type { RuleConfig } from "../config/policy.ts";
import type { ServerConfig } from "../config/types.ts";
import type { Json } from "../json/json.ts";
import type { Caller } from "../protocol/client.ts";
import type { Primitive } from "../protocol/lists.ts";
import type { InstanceLaunch, ServerPlace } from "./paths/host.ts";

/** What rules see of a tool, prompt or resource. */
export interface Target {
  readonly server: Pick<ServerConfig, "name"> & ServerPlace;
  readonly primitive: Primitive;
  /** The server's own name or URI. */
  readonly name: string;
  readonly definition: Json | undefined;
  /** The setting that keeps it from every caller, if one does. */
  readonly hiddenBy: string | undefined;
}

/** The marks that a caller has, each with the first few things whose reading set it. */
export interface Seen {
  readonly names: readonly string[];
  readonly marks: readonly { readonly name: string; readonly origins: string[] }[];
}

/** A use that is to be judged. */
export interface Subject {
  caller: Caller;
  target: Target;
  args: Json | undefined;
  /** Until this is known, rules that read `seen` are left out. */
  seen?: Seen | undefined;
  /** Where the call would go, if one is being made. */
  instance?: InstanceLaunch;
  /** The present, unless a test says otherwise. */
  now?: Date;
}

/** A rule's `when`, compiled. */
export interface Condition {
  /** Whether it can tell one call from another: it reads `args`, `seen` or `now`. */
  readonly perCall: boolean;
  readonly readsArgs: boolean;
  readonly readsCaller: boolean;
  readonly readsTool: boolean;
  /** Such a rule only ever narrows what the others allow. */
  readonly readsSeen: boolean;
  /** The marks that it looks for by name. */
  readonly markNames: readonly string[];
  /** The arguments that it reads by name. */
  readonly argumentNames: readonly string[];
  /** Its strings and field names, any of which may be a group's name. */
  readonly words: readonly string[];
  /** What in it is probably not meant. Each continues a sentence that starts with the rule's name. */
  readonly warnings?: readonly string[];
  /** What a model should do about a denial, if its rule has no `message`. */
  readonly advice?: string | undefined;
  /** Throws if the answer is anything but true or false. The message holds no argument's value. */
  holds(subject: Subject): boolean;
}

export type Effect = "allow" | "confirm" | "approve" | "deny";

/** What policy made of a call. */
export interface Verdict {
  effect: Effect;
  /** The rule or setting that decided, for the audit log. */
  reason: string;
  /** The rule's own words for the caller. */
  message?: string;
  /** What the rules that only observe would have done, each as `effect:rule`. */
  observed?: string[];
  /** For `approve`, every such rule that matches. Each must be satisfied, so that none weakens another. */
  approveRules?: readonly Pick<RuleConfig, "name" | "approvers">[];
}

/** For `explain` and policy tests, where marks are only named. */
export function seenNamed(names: readonly string[]): Seen {
  return { names, marks: names.map((name) => ({ name, origins: [] })) };
}
