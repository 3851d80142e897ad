import type { Access } from "./access.ts";
import type { Confined } from "./spec.ts";

export interface Wrapping {
  confined: Confined;
  access: Access;
  /** The shell text to run inside. */
  command: string;
  /** Private to this run. The sandbox's temp folder lies in it. */
  folder: string;
  temp: string;
  /** Aborted when the command has ended. */
  ended: AbortSignal;
}

/** One system's way to confine a command. */
export interface Backend {
  /** What every program may read. */
  system: string[];
  /** The program and arguments that run the command in the sandbox. It throws if something is not installed. */
  wrap(wrapping: Wrapping): Promise<[string, ...string[]]>;
  /** Asked after a failure. It throws if this machine cannot run a sandbox at all. */
  diagnose?(): void;
}
