import { useEffect, useRef, useState } from "preact/hooks";
import type { Failure } from "./request.ts";

const RETRY_MS = 2000;
const LATE_MS = 1800;

export interface Polled<T> {
  /** The last good answer, which outlasts a failure. */
  data?: T;
  failure?: Failure;
  /** Whether the present request is overdue. It takes much longer to fail. */
  late?: boolean;
  refresh(): void;
}

/** Loads, one request at a time, while the tab is visible. A new `key` starts afresh. */
export function usePoll<T>(key: string, everyMs: number, load: (last?: T) => Promise<T>): Polled<T> {
  const [state, setState] = useState<{ key: string } & Omit<Polled<T>, "refresh">>({ key });
  const latest = useRef({ load, refresh: (): void => {} });
  latest.current.load = load;

  useEffect(() => {
    let data: T | undefined;
    let timer: number | undefined;
    let turn = 0;
    const stop = (): void => {
      clearTimeout(timer);
      turn++;
    };
    const poll = async (): Promise<void> => {
      stop();
      if (document.hidden) return;
      const mine = turn;
      timer = window.setTimeout(() => setState((state) => ({ ...state, late: true })), LATE_MS);
      const answer = await latest.current.load(data).then(
        (data) => ({ data, failure: undefined }),
        (failure: Failure) => ({ data, failure }),
      );
      if (mine !== turn) return;
      clearTimeout(timer);
      data = answer.data;
      setState({ key, ...answer });
      timer = window.setTimeout(poll, answer.failure ? RETRY_MS : everyMs);
    };
    latest.current.refresh = poll;
    document.addEventListener("visibilitychange", poll);
    void poll();
    return () => {
      stop();
      latest.current.refresh = () => {};
      document.removeEventListener("visibilitychange", poll);
    };
  }, [key, everyMs]);

  return { ...(state.key === key && state), refresh: () => latest.current.refresh() };
}
