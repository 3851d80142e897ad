// `npm run bench:code`: what a script costs, what it saves, and what a spinning one does to other callers.
import { equal, match } from "node:assert/strict";
import { Command } from "commander";
import { ask, dial, latency, work } from "./client/requests.ts";
import { positive } from "./options.ts";
import { table } from "./report.ts";
import { obliging, Rig } from "./rig.ts";
import { median, quantile } from "./statistics.ts";
import { bearerKey } from "./subjects.ts";

const { rounds, spin } = new Command("npm run bench:code --")
  .option("--rounds <count>", "how many scripts are timed", positive, 500)
  .option("--spin <seconds>", "how long a script spins", positive, 5)
  .parse()
  .opts<{ rounds: number; spin: number }>();

const ROWS = 8000;
/** Until then V8 compiles the gateway's code in bursts, on more threads than a small machine has cores. */
const WARM_UP_CALLS = 30_000;
const OTHER_KEY = `${bearerKey}-other`;
/** A server whose two tools each give about 1 MB of JSON rows. */
const TABLES = `
  const rows = (make) => JSON.stringify(Array.from({ length: ${ROWS} }, (_, id) => ({ ...make(id), note: "n".repeat(80) })));
  const users = rows((id) => ({ id, name: "user " + id }));
  const orders = rows((id) => ({ user: (id * 7) % ${ROWS}, total: id }));
  process.getBuiltinModule("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "db", version: "1" } },
      "tools/list": { tools: ["users", "orders"].map((name) => ({ name, inputSchema: { type: "object" } })) },
      "tools/call": { content: [{ type: "text", text: params?.name === "users" ? users : orders }] },
    }[method];
    const body = result ? { result } : { error: { code: -32601, message: "Method not found" } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
  });`;
const JOIN = `
  const results = await Promise.all([tools.db__users(), tools.db__orders()]);
  const [users, orders] = results.map(({ content }) => JSON.parse(content[0].text));
  const names = new Map(users.map(({ id, name }) => [id, name]));
  return orders.filter(({ total }) => total >= ${ROWS - 20}).map(({ user, total }) => ({ name: names.get(user), total }));`;

await Rig.run(async (rig) => {
  const gateway = await rig.start("http", {
    auth: {
      keys: [
        { name: "bench", key: bearerKey },
        { name: "other", key: OTHER_KEY },
      ],
    },
    discovery: "code",
    limits: { scriptTime: `${spin}s` },
    servers: { s: obliging("modern"), db: { command: process.execPath, args: ["-e", TABLES] } },
  });
  const [own, other] = [dial(gateway), dial(gateway, OTHER_KEY)];
  const call = (name: string, args = {}, from = own) => ask(from, "modern", "tools/call", { name, arguments: args });
  const run = async (code: string, from = own) => {
    const start = performance.now();
    const reply = await call("run_code", { code }, from);
    const text: string = JSON.parse(reply.toString()).result.content[0].text;
    return { ms: performance.now() - start, bytes: reply.length, text };
  };
  const oneCall = async (from = own): Promise<number> => {
    const { ms, text } = await run('return (await tools.s__work({ tag: "done" })).content[0].text', from);
    match(text, /^done /);
    return ms;
  };

  await Promise.all([work(own, "modern", "s"), work(other, "modern", "s")]);
  const first = await oneCall();
  const overheads: number[] = [];
  while (overheads.length < rounds) overheads.push((await oneCall()) - (await work(own, "modern", "s")));

  const direct = (await call("db__users")).length + (await call("db__orders")).length;
  const job = await run(JOIN);
  equal(JSON.parse(job.text).length, 20);

  const besideSpin = async () => {
    let spinning = true;
    const spun = run("for (;;);").finally(() => {
      spinning = false;
    });
    const script = await oneCall(other);
    const calls = await latency(other, "s", () => spinning);
    match((await spun).text, /limits.scriptTime/);
    return { script, calls };
  };
  const cold = await besideSpin();
  await latency(other, "s", (calls) => calls < WARM_UP_CALLS);
  const warm = await besideSpin();
  // As long as a spin, since the worst of more calls is worse.
  const calmUntil = performance.now() + spin * 1000;
  const calm = await latency(other, "s", () => performance.now() < calmUntil);

  console.log(
    table([
      ["The first script", `${first.toFixed(0)} ms`],
      [
        "A script's overhead over a direct call (median, p99)",
        `${median(overheads).toFixed(2)} ms, ${quantile(overheads, 0.99).toFixed(1)} ms`,
      ],
      [
        "Joining two results",
        `${job.ms.toFixed(0)} ms, ${job.bytes} bytes against ${direct} (${((100 * job.bytes) / direct).toFixed(3)}%)`,
      ],
      ["Another caller's small calls (median, worst)", calm],
      ["The same while a script spins, just after the start", cold.calls],
      ["The same while a script spins, once warm", warm.calls],
      ["Another caller's script meanwhile", `${warm.script.toFixed(1)} ms`],
    ]),
  );
});
