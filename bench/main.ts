// `npm run bench`.
// The server sends results that it serialized once, and the client writes straight to sockets and pipes, so that
// little CPU goes to either. The client checks every reply: it parses the first and compares it with what the server
// holds. A later one must have its own id and otherwise the same bytes, or it is parsed and compared too. A wrong or
// missing reply ends the run.
// A default round holds only tens of 1 MB calls, and V8 may still be compiling after the default warm-up. For
// steadier figures, raise --seconds and --warmup.
import { resolve } from "node:path";
import { Command, Option } from "commander";
import { type Contender, compare, type Schedule } from "./compare.ts";
import { positive } from "./options.ts";
import type { Era } from "./protocol.ts";
import { heading, row } from "./report.ts";
import { Rig } from "./rig.ts";
import type { Ends } from "./setting.ts";
import { type Subject, type SubjectName, subjects } from "./subjects.ts";
import { type WorkloadName, workloads } from "./workloads.ts";

const routes = {
  "http-stdio": { title: "HTTP to stdio", client: "http", server: "stdio" },
  "http-http": { title: "HTTP to HTTP", client: "http", server: "http" },
  "stdio-stdio": { title: "stdio to stdio", client: "stdio", server: "stdio" },
} as const;
type RouteName = keyof typeof routes;

const legacyPair: Ends<Era> = { client: "legacy", server: "legacy" };
const everyPair: Ends<Era>[] = [
  legacyPair,
  { client: "legacy", server: "modern" },
  { client: "modern", server: "legacy" },
  { client: "modern", server: "modern" },
];

interface Options extends Schedule {
  routes: RouteName[];
  workloads: WorkloadName[];
  subjects: SubjectName[];
  eras?: true;
  rules?: true;
  shared?: true;
  builds?: string[];
}

const FEATURE_SUBJECTS = [
  "redacting",
  "marking",
  "embedded",
  "plugin",
  "limited",
  "keyed",
  "disclosing",
  "unguarded",
  "oidc",
  "rules",
  "shared",
];

/** Those `apart` run only when they are asked for. */
function someOf(name: string, table: object, ...apart: string[]): Option {
  const names = Object.keys(table);
  const usual = names.filter((each) => !apart.includes(each));
  return new Option(`--${name} <names...>`, `the ${name} to run`).choices(names).default(usual);
}

const options = new Command("npm run bench --")
  .addOption(someOf("routes", routes))
  .addOption(
    someOf(
      "workloads",
      workloads,
      "crowd",
      "arguments",
      "path",
      "records",
      "resource",
      "document",
      "prompt",
      "progress",
      "events",
      "long-event",
    ),
  )
  .addOption(someOf("subjects", subjects, ...FEATURE_SUBJECTS))
  .addOption(
    new Option("--eras", "compare the four pairings of protocol eras, by default on Manifold's small call").implies({
      workloads: ["small"],
      subjects: ["manifold"],
    }),
  )
  .addOption(
    new Option("--rules", "compare 1,000 rules with one, on a small call among 5,000 tools")
      .conflicts("eras")
      .implies({ workloads: ["crowd"], subjects: ["manifold", "rules"] }),
  )
  .addOption(
    new Option(
      "--shared",
      "compare a call through the shared host, its CPU included, with one to a window's own server",
    )
      .conflicts(["eras", "rules"])
      .implies({ routes: ["stdio-stdio"], subjects: ["manifold", "shared"] }),
  )
  .addOption(
    new Option("--builds <files...>", "compare with other builds, each by its dist/manifold.js").implies({
      subjects: ["manifold"],
    }),
  )
  .option("--in-flight <n>", "calls in flight, in place of each workload's own number", positive)
  .option("--seconds <n>", "the length of a round", positive, 0.4)
  .option("--rounds <n>", "rounds for each subject", positive, 5)
  .option("--warmup <seconds>", "unmeasured load before the first round", positive, 1.5)
  .option("--profile <dir>", "write Manifold's CPU profiles here", (folder) => resolve(folder))
  .parse()
  .opts<Options>();

const contenders = options.subjects.flatMap((name): Contender[] => {
  const subject: Subject = subjects[name];
  if (subject.missing) {
    console.error(`Skipping ${subject.title}, which is not installed. ${subject.missing}`);
    return [];
  }
  if (!options.eras) return [{ title: subject.title, subject, eras: legacyPair }];
  return everyPair
    .filter(subject.speaks)
    .map((eras) => ({ title: `${subject.title}, ${eras.client} to ${eras.server}`, subject, eras }));
});

for (const file of options.builds ?? []) {
  const start: Subject["start"] = (setting) => subjects.manifold.start({ ...setting, main: resolve(file) });
  contenders.push({ title: file, subject: { ...subjects.manifold, start }, eras: legacyPair });
}

function baselineOf(contender: Contender): Contender | undefined {
  const ofManifold = options.rules || options.builds || options.shared;
  const wanted = options.eras ? contender.subject : ofManifold ? subjects.manifold : subjects.sdk;
  return contenders.find(({ subject, eras }) => subject === wanted && eras === legacyPair);
}

const relay = contenders.find(({ subject }) => subject === subjects.relay);

const BASELINES = { eras: "legacy pair", rules: "one rule", builds: "this build", shared: "own server" };
console.log(heading(options, Object.entries(BASELINES).find(([option]) => option in options)?.[1] ?? "SDK gateway"));
await Rig.run(async ({ main }) => {
  for (const route of options.routes.map((name) => routes[name])) {
    for (const workload of options.workloads) {
      if ((workload === "events" || workload === "long-event") && route.server !== "http") continue;
      const fitting = contenders.filter(({ subject }) => subject.carries?.(route, workload) ?? true);
      const results = await compare({ route, workload, contenders: fitting, main }, options);
      const labels = [route.title, workloads[workload]().title];
      for (const [contender, figures] of results) {
        const baselines = [baselineOf(contender), relay].map((baseline) => baseline && results.get(baseline));
        console.log(row(labels, contender, figures, baselines));
      }
    }
  }
});
