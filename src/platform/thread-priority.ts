import { constants, getPriority, setPriority } from "node:os";

/** Lets the process's other threads run before this one. Only Linux has a priority for each thread. */
export function lowerThreadPriority(): void {
  if (process.platform !== "linux") return;
  try {
    setPriority(Math.min(getPriority() + constants.priority.PRIORITY_BELOW_NORMAL, constants.priority.PRIORITY_LOW));
  } catch {
    // A system call filter may forbid it, and the thread works all the same.
  }
}
