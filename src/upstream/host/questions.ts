import type { Json } from "../../json/json.ts";
import type { Fragment } from "../../json/splice.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorResponse, type Request, resultResponse } from "../../protocol/message.ts";
import { taskIdIn } from "../../protocol/tasks.ts";
import { Timeout } from "../../util/timeout.ts";
import { type Forwarded, type Requests, windowsOf } from "./requests.ts";
import type { Window } from "./window.ts";

const MAX_OPEN = 1000;
/** How long a question waits for other windows' calls to end. */
const HOLD_MS = 10_000;
const AMBIGUOUS =
  "The gateway cannot tell which window to ask. Try again, or remove isolation: shared from this server.";
/** The id of a question that the server is not waiting on. */
const REPEATED_ROOTS = '{"jsonrpc":"2.0","id":"manifold-host-roots","method":"roots/list"}';

interface Held {
  envelope: Json;
  /** The calls that were open when it came. One of them is waiting for the answer. */
  calls: Forwarded[];
  timer: Timeout;
}

/**
 * A legacy server's own requests, which do not say whose call they are for. If several windows have calls open, a
 * question is held until those of all but one have been answered. Maps are keyed by the id's JSON text.
 */
export class Questions {
  private readonly asked = new Map<string, Window[]>();
  private readonly held = new Map<string, Held>();
  /** Its windows agree in their roots, so the first to answer speaks for all. */
  private roots: { id: string; envelope: Json } | undefined;
  private readonly windows: ReadonlySet<Window>;
  private readonly requests: Requests;
  private readonly toServer: (message: Fragment) => unknown;

  constructor(windows: ReadonlySet<Window>, requests: Requests, toServer: (message: Fragment) => unknown) {
    this.windows = windows;
    this.requests = requests;
    this.toServer = toServer;
  }

  receive({ id: { text: id }, method, params }: Request, envelope: Json): void {
    if (method === "ping") return void this.toServer(resultResponse(id, "{}"));
    if (this.asked.size + this.held.size >= MAX_OPEN || this.asked.has(id) || this.held.has(id))
      return void this.refuse(id, "Too many open questions.");
    if (method === "roots/list") {
      this.roots = { id, envelope: envelope.detach() };
      const ready = [...this.windows].filter(({ initialized }) => initialized);
      return void this.ask(id, envelope, ready);
    }
    const task = this.requests.tasks.get(taskIdIn(params) ?? "");
    const { calls } = this.requests;
    if (task || calls.length === 0) return void this.askOne(id, envelope, task ? [task.window] : [...this.windows]);
    const timer = new Timeout(() => this.release(id, []), HOLD_MS);
    this.held.set(id, { envelope: envelope.detach(), calls, timer });
    this.review();
    // With a question for each window, every call may be waiting, and none would end.
    if (this.held.size >= windowsOf(calls).length) for (const each of this.held.keys()) this.release(each, []);
  }

  /** Call it when a request has been answered. */
  review(): void {
    if (this.held.size === 0) return;
    for (const [id, { calls }] of this.held) {
      const windows = windowsOf(calls);
      if (windows.length <= 1) this.release(id, windows);
    }
  }

  /** A window holds its first call back until it has been asked for roots, so one that comes late is asked too. */
  initialized(window: Window): void {
    if (!this.roots) return;
    const asked = this.asked.get(this.roots.id);
    asked?.push(window);
    window.send(asked ? this.roots.envelope : REPEATED_ROOTS);
  }

  answered(window: Window, id: string, envelope: Json): void {
    if (!this.asked.get(id)?.includes(window)) return;
    this.asked.delete(id);
    this.toServer(envelope);
  }

  withdraw(id: string, envelope: Json): void {
    for (const window of this.asked.get(id) ?? []) window.send(envelope);
    this.asked.delete(id);
    this.held.get(id)?.timer.clear();
    this.held.delete(id);
  }

  left(window: Window): void {
    for (const [id, windows] of this.asked) {
      if (!windows.includes(window) || !windows.every(({ gone }) => gone)) continue;
      this.asked.delete(id);
      this.refuse(id, "The window that was asked has closed.");
    }
  }

  private release(id: string, windows: Window[]): void {
    const { envelope, timer } = this.held.get(id) as Held;
    timer.clear();
    this.held.delete(id);
    this.askOne(id, envelope, windows);
  }

  private askOne(id: string, envelope: Json, windows: Window[]): void {
    if (windows.length !== 1) this.refuse(id, AMBIGUOUS);
    else if (windows[0]?.gone) this.refuse(id, "The window that made the call has closed.");
    else this.ask(id, envelope, windows);
  }

  private ask(id: string, envelope: Json, windows: Window[]): void {
    this.asked.set(id, windows);
    for (const window of windows) window.send(envelope);
  }

  private refuse(id: string, why: string): void {
    this.toServer(errorResponse(id, new GatewayError("denied", why)));
  }
}
