import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Peer } from "../launch.ts";
import type { Json } from "../protocol.ts";
import { obliging, type Rig } from "../rig.ts";
import { AuditFolder } from "./audit-folder.ts";
import type { Attempt, ChaosClient } from "./client.ts";
import type { Random } from "./random.ts";

export const KILLED = ["killed-legacy", "killed-modern"];
/** A server that is edited drains first, so it must be as free of errors as one that is left alone. */
export const HEALTHY = ["steady-legacy", "steady-modern", "edited-legacy", "edited-modern"];

export interface Kill {
  server: string;
  pid: number;
  at: number;
}

/** Longer than `CALL_TIMEOUT`, so that every call that is open then is overdue when the gateway wakes. */
const SUSPENSION_MS = 1300;
const CALL_TIMEOUT = "1s";
const HOUR_MS = 3_600_000;
/** How far the gateway's clock may be from the machine's. */
const CLOCK_OFFSETS = [-366 * 24, -25, -1, 0, 1, 25, 366 * 24].map((hours) => hours * HOUR_MS);

const VISITORS = [undefined, obliging("legacy"), { command: process.execPath, args: ["-e", "process.stdin.resume()"] }];

/** What goes wrong, and a record of it. */
export class Faults {
  readonly kills: Kill[] = [];
  readonly journal: string;
  edits = 0;
  invalidEdits = 0;
  drops = 0;
  suspensions = 0;
  clockMoves = 0;
  readonly auditFolder: AuditFolder;
  #clockOffset = 0;
  readonly rig: Rig;
  readonly random: Random;

  constructor(rig: Rig, random: Random) {
    this.rig = rig;
    this.random = random;
    this.auditFolder = new AuditFolder(rig.state);
    this.journal = join(rig.folder, "journal");
  }

  /** Each edit relaunches two servers, and adds, replaces or removes a visitor, which may hang at start. */
  get config(): Json {
    const servers = [...HEALTHY, ...KILLED].map((name) => [
      name,
      {
        ...obliging(name.endsWith("modern") ? "modern" : "legacy", this.journal),
        env: name.startsWith("edited") ? { EDIT: String(this.edits) } : {},
        // The others restart, which on a busy machine may take that long.
        timeout: name.startsWith("steady") ? CALL_TIMEOUT : undefined,
      },
    ]);
    return { servers: { visitor: VISITORS[this.edits % VISITORS.length], ...Object.fromEntries(servers) } };
  }

  async strike(gateway: Peer, clients: readonly ChaosClient[], attempts: readonly Attempt[]): Promise<void> {
    const { random } = this;
    await random.pick<() => unknown>([
      () => this.#kill(random.pick(KILLED), attempts),
      () => this.#edit(),
      () => {
        this.drops++;
        random.pick(clients).drop();
      },
      () => random.pick([() => this.#suspend(gateway), () => this.#moveClock(gateway)])(),
      () => random.pick([() => this.auditFolder.remove(), () => this.auditFolder.rename()])(),
    ])();
  }

  async #suspend({ child }: Peer): Promise<void> {
    this.suspensions++;
    child.kill("SIGSTOP");
    await sleep(SUSPENSION_MS);
    child.kill("SIGCONT");
  }

  #moveClock({ child }: Peer): void {
    this.clockMoves++;
    this.#clockOffset = this.random.pick(CLOCK_OFFSETS.filter((offset) => offset !== this.#clockOffset));
    child.send({ clockOffsetMs: this.#clockOffset });
  }

  /** Kills the process that last answered for this server, unless that has been done already. */
  #kill(server: string, attempts: readonly Attempt[]): void {
    const pid = attempts.findLast((attempt) => attempt.server === server && attempt.pid)?.pid;
    if (!pid || this.kills.some((kill) => kill.pid === pid)) return;
    this.kills.push({ server, pid, at: performance.now() });
    process.kill(pid, "SIGKILL");
  }

  #edit(): void {
    const how = this.random.pick(["in place", "by rename", "invalid"] as const);
    if (how === "invalid") {
      this.invalidEdits++;
      writeFileSync(this.rig.file, JSON.stringify(this.config).slice(0, -40));
    } else {
      this.edits++;
      this.rig.configure(this.config, how);
    }
  }
}
