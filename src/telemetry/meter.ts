import { BUCKETS, COARSE_INDEX, fineIndex } from "./buckets.ts";
import { hasRun } from "./endings.ts";

/** The label value that stands for everything past a limit. */
export const OTHER = "(other)";

export interface CallMeter {
  begin(): void;
  /** `admitted` is false for a request that ended before it was let through to its server. */
  end(outcome: string, seconds: number, admitted?: boolean): void;
}

/** Calls in each of `FINE_BUCKETS`, with holes for none. */
type Durations = number[];

interface Totals {
  outcomes: Map<string, number>;
  /** Calls in each of `BUCKETS`; not cumulative. */
  buckets: number[];
}

const noDurations = (): Durations => [];

/** One tool's calls, in plain numbers: prom-client hashes the labels of each observation, which is too slow here. */
export class Meter implements CallMeter {
  readonly labels: { server: string; method: string; tool: string };
  seconds = 0;
  inFlight = 0;
  /** By outcome, since the last `take`. */
  private readonly admitted = new Map<string, Durations>();
  private readonly stopped = new Map<string, Durations>();
  private taken: Totals = { outcomes: new Map(), buckets: BUCKETS.map(() => 0) };

  constructor(server: string, method: string, tool: string) {
    this.labels = { server, method, tool };
  }

  begin(): void {
    this.inFlight++;
  }

  end(outcome: string, seconds: number, admitted = true): void {
    this.inFlight--;
    const durations = (admitted ? this.admitted : this.stopped).getOrInsertComputed(outcome, noDurations);
    const at = fineIndex(seconds);
    durations[at] = (durations[at] ?? 0) + 1;
    this.seconds += seconds;
  }

  /** Every call that has ended. */
  totals(): Totals {
    const [outcomes, buckets] = [new Map(this.taken.outcomes), [...this.taken.buckets]];
    this.eachRecent((outcome, at, calls) => {
      const coarse = COARSE_INDEX[at] as number;
      outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + calls);
      buckets[coarse] = (buckets[coarse] ?? 0) + calls;
    });
    return { outcomes, buckets };
  }

  /** For the history: the calls that have ended since it last asked, if any, and the durations of those that ran. */
  take(): { outcomes: Map<string, number>; durations: Durations } | undefined {
    if (this.admitted.size + this.stopped.size === 0) return undefined;
    const outcomes = new Map<string, number>();
    const durations: Durations = [];
    this.eachRecent((outcome, at, calls, admitted) => {
      outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + calls);
      if (hasRun(outcome, admitted)) durations[at] = (durations[at] ?? 0) + calls;
    });
    this.taken = this.totals();
    this.admitted.clear();
    this.stopped.clear();
    return { outcomes, durations };
  }

  private eachRecent(visit: (outcome: string, at: number, calls: number, admitted: boolean) => void): void {
    for (const recent of [this.admitted, this.stopped]) {
      for (const [outcome, durations] of recent)
        durations.forEach((calls, at) => void visit(outcome, at, calls, recent === this.admitted));
    }
  }
}
