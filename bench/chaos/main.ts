// `npm run chaos`.
// It serves six stdio servers of both eras over HTTP, with clients of both eras, and causes a fault about every 0.4
// s. Every call carries a tag, which its server writes to a journal. Afterwards the clients' records, the journal and
// the audit log are compared. A seed fixes the order of the faults and of each client's calls, but not how they
// interleave.

import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Command } from "commander";
import { program } from "../launch.ts";
import { positive } from "../options.ts";
import { table } from "../report.ts";
import { Rig } from "../rig.ts";
import { type Attempt, ChaosClient } from "./client.ts";
import { Faults, HEALTHY, KILLED } from "./faults.ts";
import { Random } from "./random.ts";
import { judge } from "./verdict.ts";

const MEAN_GAP_MS = 400;
const CASES_SHOWN = 5;

const options = new Command("npm run chaos --")
  .option("--seconds <n>", "how long the load and the faults last", positive, 30)
  .option("--clients <n>", "clients, half of each era", positive, 16)
  .option("--pause <ms>", "each client's pause between calls", positive, 10)
  .option("--seed <text>", "decides the faults and each client's calls", "1")
  .parse()
  .opts<{ seconds: number; clients: number; pause: number; seed: string }>();

const { figures, breaches } = await Rig.run(async (rig) => {
  const faults = new Faults(rig, new Random(options.seed));
  const gateway = await rig.start("http", faults.config, ["--import", pathToFileURL(program("movable-clock")).href]);
  const clients = Array.from(
    { length: options.clients },
    (_, n) => new ChaosClient(gateway.port as number, n % 2 ? "modern" : "legacy", new Random(`${options.seed}.${n}`)),
  );
  const servers = [...HEALTHY, ...KILLED];
  const attempts: Attempt[] = [];
  const callEach = async (): Promise<void> => {
    for (const server of servers) attempts.push(await (clients[0] as ChaosClient).call(server));
  };

  await callEach();
  const until = performance.now() + options.seconds * 1000;
  const strikes = async (): Promise<void> => {
    while (performance.now() < until) {
      await faults.strike(gateway, clients, attempts);
      await sleep(faults.random.below(2 * MEAN_GAP_MS));
    }
  };
  await Promise.all([strikes(), ...clients.map((client) => client.run(servers, until, options.pause, attempts))]);
  await sleep(MEAN_GAP_MS);
  await callEach();
  await gateway.stop();
  return judge(attempts, faults);
});

console.log(`Seed ${options.seed}, ${options.clients} clients, ${options.seconds} s.`);
console.log(table([...figures, ...breaches.map(([title, cases]) => [title, cases.length])]));
for (const [title, cases] of breaches.filter(([, cases]) => cases.length > 0)) {
  console.error(`\n${title}:\n${cases.slice(0, CASES_SHOWN).join("\n")}`);
  process.exitCode = 1;
}
