// What the main thread and a script's thread say to each other. Values cross as JSON text.

/** The most calls that one script has open. Its further calls wait inside the engine, and count as its memory. */
export const PARALLEL_CALLS = 16;

/** The most characters of a script's `console` that the model is given. */
export const LOG_CHARACTERS = 10_000;

export type ToThread =
  | { type: "run"; code: string; timeMs: number }
  /** `json` is a tool's result. A call that failed in another way is given as a result with `isError`. */
  | { type: "answer"; id: number; json: ArrayBuffer };

export interface Failure {
  type: "failed";
  /** A limit that was passed, or else what the script threw. */
  limit?: "scriptTime" | "scriptMemory";
  message?: string;
  stack?: string;
}

/** What a script gave: what it returned, the value of its last statement, or nothing. */
export type Given = "returned" | "last" | "nothing";

/** `json` is the result's text, as a JSON string. */
export type Ending = { type: "returned"; given: Given; json: string } | Failure;

export type FromThread =
  | { type: "call"; id: number; name: string; json: string }
  | { type: "log"; text: string }
  | { type: "end"; ending: Ending; reusable: boolean };

export const cpuMs = ({ user, system }: NodeJS.CpuUsage): number => (user + system) / 1000;
