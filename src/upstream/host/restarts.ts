/** `manifold restart` reaches all windows within this time. */
const SAME_RESTART_MS = 5000;

/** Makes one restart of a shared process out of the restarts of an instance in each window. */
export class Restarts {
  /** The process that the next connection asks the host to replace. */
  unwanted: string | undefined;
  private replacedAt = Number.NEGATIVE_INFINITY;
  private readonly supervisor: { readonly state: string };

  constructor(supervisor: { readonly state: string }) {
    this.supervisor = supervisor;
  }

  /** Another window has restarted the process. */
  replaced(): void {
    this.replacedAt = performance.now();
  }

  /** The supervisor lets go of a process. Only a restart takes it straight on to `starting`. */
  retiring(process: string): void {
    queueMicrotask(() => {
      if (this.supervisor.state !== "starting") return;
      if (performance.now() - this.replacedAt > SAME_RESTART_MS) this.unwanted = process;
      this.replacedAt = Number.NEGATIVE_INFINITY;
    });
  }
}
