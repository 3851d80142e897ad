import type { Json } from "../../json/json.ts";
import { ownId } from "../../protocol/message.ts";
import type { Answer } from "../../protocol/outcome.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { SlotTable } from "../../util/slot-table.ts";
import { ABANDONED_MS } from "../abandoned-calls.ts";
import type { Window } from "./window.ts";

const MAX_REMEMBERED = 1000;

/** A window's request, as the server has it. */
export interface Forwarded {
  readonly window: Window;
  /** The window's id for it, which is its progress token too. */
  readonly windowId: number;
  /** The same for the server. */
  id: number;
  /** Whether it is a client's, rather than a list or a subscription of the window's own. */
  readonly isCall: boolean;
  /** Set where the host must read the answer itself. */
  readonly onAnswer: ((answer: Answer | undefined, request: Forwarded) => void) | undefined;
  answered: boolean;
}

/** The requests that a server may be working on. Each gets an id that no other window's has. */
export class Requests {
  private readonly open = new SlotTable<Forwarded>();
  /** Cancelled calls, with the time. A server need not say when it has stopped work on one. */
  private readonly abandoned = new RecentMap<{ request: Forwarded; at: number }>(MAX_REMEMBERED);
  /** The calls that were answered with a task, which goes on reporting and asking. By the task's id. */
  readonly tasks = new RecentMap<Forwarded>(MAX_REMEMBERED);

  add(window: Window, windowId: number, isCall: boolean, onAnswer: Forwarded["onAnswer"]): Forwarded {
    const request = { window, windowId, id: 0, isCall, onAnswer, answered: false };
    request.id = this.open.add(request);
    return request;
  }

  get(id: Json | undefined): Forwarded | undefined {
    return id && this.open.get(ownId(id));
  }

  /** The request that progress is for. */
  reporting(token: Json | undefined): Forwarded | undefined {
    return this.get(token) ?? (token && this.tasks.values().find(({ id }) => id === ownId(token)));
  }

  of(window: Window): Forwarded[] {
    return [...this.open].filter((request) => request.window === window);
  }

  /** Returns the request, unless it was cancelled or is unknown. */
  answer(id: number): Forwarded | undefined {
    const open = this.open.get(id);
    const request = open ?? this.abandoned.get(String(id))?.request;
    if (request) request.answered = true;
    this.open.delete(id);
    return open;
  }

  abandon(request: Forwarded): void {
    this.open.delete(request.id);
    if (request.isCall) this.abandoned.set(String(request.id), { request, at: performance.now() });
  }

  /** The calls that a message which names none may be for. */
  get calls(): Forwarded[] {
    const since = performance.now() - ABANDONED_MS;
    const cancelled = this.abandoned.values().flatMap(({ request, at }) => (at > since ? [request] : []));
    return [...this.open, ...cancelled].filter(({ isCall, answered }) => isCall && !answered);
  }
}

/** The windows whose calls among these are still unanswered. */
export function windowsOf(calls: readonly Forwarded[]): Window[] {
  return [...new Set(calls.flatMap(({ window, answered }) => (answered ? [] : window)))];
}
