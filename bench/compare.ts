import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import pTimeout from "p-timeout";
import { httpConnection } from "./client/http.ts";
import { LoadClient } from "./client/load.ts";
import { stdioConnection } from "./client/stdio.ts";
import { Launcher, type Peer } from "./launch.ts";
import type { Era, Transport } from "./protocol.ts";
import type { Ends } from "./setting.ts";
import { median, quantile } from "./statistics.ts";
import { bearerKey, type Subject } from "./subjects.ts";
import { type WorkloadName, workloads } from "./workloads.ts";

export interface Contender {
  title: string;
  subject: Subject;
  eras: Ends<Era>;
}

export interface Comparison {
  route: Ends<Transport>;
  workload: WorkloadName;
  contenders: Contender[];
  /** The path of Manifold's bundle. */
  main: string;
}

export interface Schedule {
  warmup: number;
  rounds: number;
  seconds: number;
  profile?: string;
  /** Calls in flight, in place of the workload's own number. */
  inFlight?: number;
}

export interface Figures {
  cpuMicros: number;
  /** CPU time over elapsed time: near 1 or above when the measured process is the bottleneck. */
  busy: number;
  callsPerSecond: number;
  p50Millis: number;
  p99Millis: number;
  residentBytes: number;
}

interface Entrant {
  contender: Contender;
  peer: Peer;
  folder: string;
  client: LoadClient;
  rounds: Figures[];
}

/** How long past its time a step may run before a reply counts as lost. */
const graceSeconds = 30;

/** Starts every contender afresh, then lets them take turns, so that a slow spell of the machine hits all alike. */
export async function compare(comparison: Comparison, schedule: Schedule): Promise<Map<Contender, Figures>> {
  const { route, workload, contenders, main } = comparison;
  const launcher = new Launcher();
  const scratch = mkdtempSync(join(tmpdir(), "manifold-bench-"));

  async function enter(contender: Contender): Promise<Entrant> {
    const { subject, eras, title } = contender;
    const name = `${route.client}-${route.server}-${workload}-${title.toLowerCase().replace(/\W+/g, "-")}.cpuprofile`;
    const profile = schedule.profile ? { folder: schedule.profile, name } : undefined;
    const folder = mkdtempSync(join(scratch, "subject-"));
    const peer = await subject.start({ route, eras, workload, launcher, main, folder, profile });
    const connection = peer.port
      ? httpConnection(peer.port, subject.token ?? bearerKey, subject.path)
      : stdioConnection(peer.child);
    const load = workloads[workload]();
    load.concurrency = schedule.inFlight ?? load.concurrency;
    const client = new LoadClient(connection, eras.client, load, subject.prefix ?? "");
    await client.open();
    await client.run(schedule.warmup);
    return { contender, peer, folder, client, rounds: [] };
  }

  async function step<Value>({ title }: Contender, seconds: number, work: Promise<Value>): Promise<Value> {
    try {
      return await pTimeout(work, { milliseconds: (seconds + graceSeconds) * 1000, message: "A reply never came." });
    } catch (cause) {
      throw new Error(`${title} failed on ${route.client}-${route.server} ${workload}.\n${launcher.logs}`, { cause });
    }
  }

  try {
    const entrants: Entrant[] = [];
    for (const contender of contenders) entrants.push(await step(contender, schedule.warmup, enter(contender)));
    for (let round = 0; round < schedule.rounds; round++) {
      for (const entrant of entrants) {
        entrant.rounds.push(await step(entrant.contender, schedule.seconds, measure(entrant, schedule.seconds)));
      }
    }
    return new Map(entrants.map(({ contender, rounds }) => [contender, medians(rounds)]));
  } finally {
    await launcher.stopAll();
    rmSync(scratch, { recursive: true, force: true });
  }
}

async function measure({ contender, peer, folder, client }: Entrant, seconds: number): Promise<Figures> {
  const others = (): number => contender.subject.otherCpuMicros?.(folder) ?? 0;
  const othersBefore = others();
  const before = await peer.usage();
  const start = performance.now();
  const latencies = await client.run(seconds);
  const elapsedMillis = performance.now() - start;
  const after = await peer.usage();
  const cpuMicros = after.cpuMicros - before.cpuMicros + others() - othersBefore;
  return {
    cpuMicros: cpuMicros / latencies.length,
    busy: cpuMicros / 1000 / elapsedMillis,
    callsPerSecond: (latencies.length / elapsedMillis) * 1000,
    p50Millis: quantile(latencies, 0.5),
    p99Millis: quantile(latencies, 0.99),
    residentBytes: after.residentBytes,
  };
}

function medians(rounds: Figures[]): Figures {
  const middle = (figure: keyof Figures): number => median(rounds.map((round) => round[figure]));
  return {
    cpuMicros: middle("cpuMicros"),
    busy: middle("busy"),
    callsPerSecond: middle("callsPerSecond"),
    p50Millis: middle("p50Millis"),
    p99Millis: middle("p99Millis"),
    residentBytes: middle("residentBytes"),
  };
}
