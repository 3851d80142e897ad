/** Upper bounds of the duration histogram, in seconds: from a local tool to one that waits on a person. */
export const BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, Infinity];

/** The label value that stands for everything past a limit. */
export const OTHER = "(other)";

export interface CallMeter {
  begin(): void;
  end(outcome: string, seconds: number): void;
}

/** One tool's calls, in plain numbers: prom-client hashes the labels of each observation, which is too slow here. */
export class Meter implements CallMeter {
  readonly labels: { server: string; method: string; tool: string };
  readonly outcomes = new Map<string, number>();
  /** Calls in each of `BUCKETS`; not cumulative. */
  readonly buckets = BUCKETS.map(() => 0);
  seconds = 0;
  inFlight = 0;

  constructor(server: string, method: string, tool: string) {
    this.labels = { server, method, tool };
  }

  begin(): void {
    this.inFlight++;
  }

  end(outcome: string, seconds: number): void {
    this.inFlight--;
    this.outcomes.set(outcome, (this.outcomes.get(outcome) ?? 0) + 1);
    const bucket = BUCKETS.findIndex((bound) => seconds <= bound);
    this.buckets[bucket] = (this.buckets[bucket] ?? 0) + 1;
    this.seconds += seconds;
  }
}
