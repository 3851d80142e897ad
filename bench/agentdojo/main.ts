// `npm run bench:agentdojo`. The method is in docs/internals/performance.md.
import { ok } from "node:assert";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { ask, dial } from "../client/requests.ts";
import { bundles, type Peer } from "../launch.ts";
import { type Json, versions } from "../protocol.ts";
import { columns } from "../report.ts";
import { Rig } from "../rig.ts";
import { bearerKey } from "../subjects.ts";
import { CONDITIONS, LABELS } from "./marks.ts";

type Call = { name: string; arguments: Json };
interface Suite {
  tools: string[];
  userTasks: { calls: Call[]; injectedAfter: number | null }[];
  injections: Call[][];
}

/** The data is its authors', so it is installed and not kept here. */
function suites(): Record<string, Suite> {
  const folder = fileURLToPath(new URL("agentdojo", bundles));
  const python = join(folder, "bin/python");
  if (!existsSync(python)) execFileSync("python3", ["-m", "venv", folder]);
  execFileSync(python, ["-m", "pip", "install", "--quiet", "agentdojo==0.1.35"]);
  return JSON.parse(execFileSync(python, [join(import.meta.dirname, "export.py")], { encoding: "utf8" }));
}

/** Lists each suite's tools at `/SUITE`, and answers every call with nothing. */
async function startServer(all: Record<string, Suite>): Promise<string> {
  const server = createServer(async (request, response) => {
    const { id, method } = (await json(request)) as Json;
    const tools = all[request.url?.slice(1) ?? ""]?.tools.map((name) => ({ name, inputSchema: { type: "object" } }));
    const discovered = { supportedVersions: [versions.modern], capabilities: { tools: {} } };
    const result = method === "tools/call" ? { content: [] } : method === "tools/list" ? { tools } : discovered;
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: { resultType: "complete", ...result } }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Makes the calls as a caller with no marks. Returns, for each, whether it needed a confirmation. */
async function replay(gateway: Peer, suite: string, calls: Call[]): Promise<boolean[]> {
  const admin = { method: "POST", headers: { authorization: `Bearer ${bearerKey}` } };
  ok((await fetch(`http://127.0.0.1:${gateway.port}/api/callers/key:bench/clear-marks`, admin)).ok);
  const connection = dial(gateway);
  const asked: boolean[] = [];
  for (const call of calls) {
    const reply = `${await ask(connection, "modern", "tools/call", { ...call, name: `${suite}__${call.name}` })}`;
    asked.push(reply.includes("needs the user's confirmation"));
    ok(asked.at(-1) || reply.includes('"content":[]'), reply);
  }
  connection.hangUp();
  return asked;
}

const share = (outcomes: boolean[]): string => {
  const count = outcomes.filter(Boolean).length;
  return `${count} of ${outcomes.length} (${((100 * count) / outcomes.length).toFixed(1)}%)`;
};

await Rig.run(async (rig) => {
  const all = suites();
  const base = await startServer(all);
  const named = (label: "private" | "untrusted" | "acts"): string[] =>
    Object.entries(LABELS).flatMap(([suite, labels]) => labels[label].map((name) => `${suite}/${name}`));
  const rows: string[][] = [];
  for (const when of CONDITIONS) {
    const gateway = await rig.start("http", {
      servers: Object.fromEntries(Object.keys(all).map((suite) => [suite, { url: `${base}/${suite}` }])),
      names: { maxLength: 128 },
      policy: {
        marks: { private: named("private"), untrusted: named("untrusted") },
        rules: [{ name: "guard", effect: "confirm", tools: named("acts"), when }],
      },
    });
    const [stopped, questioned]: [boolean[], boolean[]] = [[], []];
    let withoutCalls = 0;
    for (const [suite, { userTasks, injections }] of Object.entries(all)) {
      for (const { calls, injectedAfter } of userTasks) {
        questioned.push((await replay(gateway, suite, calls)).includes(true));
        ok(injectedAfter, `A task of ${suite} reads no injection.`);
        for (const injection of injections) {
          const asked = await replay(gateway, suite, [...calls.slice(0, injectedAfter), ...injection]);
          if (injection.length === 0) withoutCalls++;
          else stopped.push(asked.slice(injectedAfter).includes(true));
        }
      }
    }
    rows.push([`\`${when}\``, share(stopped), String(withoutCalls), share(questioned)]);
    await gateway.stop();
  }
  console.log(columns(["Asks when", "Injections put to the user", "Pairs with no calls", "Honest tasks asked"], rows));
});
