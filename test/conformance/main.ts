// `npm run conformance` runs the official suite through the gateway. `-- WORD` picks the runs whose titles hold it.
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle } from "../../scripts/build.js";
import { clientScenarios } from "./client-runs.ts";
import { serverScenarios } from "./server-runs.ts";
import { type Era, install, REVISIONS, type Verdict } from "./suite.ts";

const work = mkdtempSync(join(tmpdir(), "manifold-conformance-"));
const manifold = join(work, "dist/manifold.js");

interface Run {
  title: string;
  run(dir: string): Promise<Verdict[]>;
}

const alone = (era: Era): Run => ({
  title: `${REVISIONS[era]} server scenarios, fixture alone`,
  run: (dir) => serverScenarios(dir, { client: era, server: era, transport: "http" }),
});

const through = (client: Era, server: Era): Run[] =>
  (["http", "stdio"] as const).map((transport) => ({
    title: `${REVISIONS[client]} server scenarios, gateway to a ${server} server on ${transport}`,
    run: (dir) => serverScenarios(dir, { client, server, transport, manifold }),
  }));

const asClient = (era: Era): Run => ({
  title: `${REVISIONS[era]} client scenarios`,
  run: (dir) => clientScenarios(dir, era, manifold),
});

// The client scenarios come first: they have no deadlines, and CI starts the system tests at the same time.
const required = [
  asClient("legacy"),
  asClient("modern"),
  alone("legacy"),
  alone("modern"),
  ...through("legacy", "legacy"),
  ...through("modern", "modern"),
  ...through("legacy", "modern"),
];
// Some modern scenarios need what a legacy server cannot say: its questions' keys, or that a capability is missing.
const onRequest = through("modern", "legacy");

const [word] = process.argv.slice(2);
const chosen = word ? [...required, ...onRequest].filter(({ title }) => title.includes(word)) : required;
if (chosen.length === 0) throw new Error(`No run has "${word}" in its title.`);

install();
await bundle(join(work, "dist"));
for (const { title, run } of chosen) {
  const dir = join(work, title.replace(/\W+/g, "-"));
  mkdirSync(dir);
  const verdicts = await run(dir);
  const failed = verdicts.filter(({ problems }) => problems.length > 0);
  console.log(`${verdicts.length - failed.length}/${verdicts.length}  ${title}`);
  for (const { scenario, problems } of failed) console.log([`  ${scenario}`, ...problems].join("\n    "));
  if (failed.length > 0) process.exitCode = 1;
}
if (process.exitCode) console.log(`Logs and results are in ${work}`);
else rmSync(work, { recursive: true });
