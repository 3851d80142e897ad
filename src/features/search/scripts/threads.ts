import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import type { Limits } from "../../../config/types.ts";
import type { Call } from "../../../protocol/call.ts";

/** `.js` in the bundle, `.ts` when Node runs the source. */
const PROGRAM = new URL(`script-worker${extname(import.meta.filename)}`, import.meta.url);
/** The engine's own stack check must fire before the thread's does. */
const STACK_MB = 32;
const IDLE_MS = 60_000;
const MAX_IDLE = 4;

export interface Thread {
  worker: Worker;
  memory: number;
}

/** A thread for each running script, so that none waits for another's computing. No caller can take them all. */
export class ScriptThreads {
  private readonly idle: Thread[] = [];
  private readonly running = new Set<Call>();
  /** In order of arrival, and bounded by `limits.callsInFlight`. */
  private readonly waiting = new Map<Call, () => void>();
  private idleTimer: NodeJS.Timeout | undefined;
  private readonly limits: () => Limits;

  constructor(limits: () => Limits) {
    this.limits = limits;
  }

  /** Waits for the call's turn. Gives nothing if it is aborted first. Either way, `release` must follow. */
  async acquire(call: Call): Promise<Thread | undefined> {
    const turn = new Promise<void>((resolve) => this.waiting.set(call, resolve));
    this.admit();
    await call.untilAborted(turn);
    if (call.aborted) return undefined;
    if (this.idle.some(({ memory }) => memory !== this.limits().scriptMemory)) void this.stopIdle();
    const thread = this.idle.pop() ?? this.start();
    // A spare, so that the next script does not wait for a thread to start.
    if (this.idle.length === 0 && this.running.size < this.limits().scripts) this.idle.push(this.start());
    thread.worker.ref();
    return thread;
  }

  release(call: Call, thread: Thread | undefined, reusable: boolean): void {
    this.waiting.delete(call);
    this.running.delete(call);
    thread?.worker.unref();
    if (thread && reusable && this.idle.length < MAX_IDLE) this.idle.push(thread);
    else void thread?.worker.terminate();
    clearTimeout(this.idleTimer);
    this.idleTimer = setTimeout(() => void this.stopIdle(), IDLE_MS).unref();
    this.admit();
  }

  async stopIdle(): Promise<void> {
    await Promise.all(this.idle.splice(0).map(({ worker }) => worker.terminate()));
  }

  private admit(): void {
    const { scripts, scriptsPerCaller } = this.limits();
    for (const [call, begin] of this.waiting) {
      if (this.running.size >= scripts) return;
      const own = [...this.running].filter(({ client }) => client.caller.id === call.client.caller.id);
      if (own.length >= scriptsPerCaller) continue;
      this.waiting.delete(call);
      this.running.add(call);
      begin();
    }
  }

  private start(): Thread {
    const memory = this.limits().scriptMemory;
    const worker = new Worker(PROGRAM, { workerData: memory, env: {}, resourceLimits: { stackSizeMb: STACK_MB } });
    const thread = { worker, memory };
    // A script that has the thread hears of the error too.
    worker.on("error", () => this.idle.includes(thread) && this.idle.splice(this.idle.indexOf(thread), 1)).unref();
    return thread;
  }
}
