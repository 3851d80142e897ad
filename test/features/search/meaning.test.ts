import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, test } from "vitest";
import { call, defer, Sandbox, scripted, stdio } from "../../support/index.ts";
import { eventually } from "../../support/processes.ts";

const MEANINGS = [/\bls\b|entries/, /mkdir|makes a/i, /forget|erases/i];
const tools = [
  { name: "show", description: "Gives a folder's entries." },
  { name: "fresh", description: "Makes a folder." },
  { name: "expunge", description: "Erases a person." },
];

/** An OpenAI-compatible endpoint whose model knows three meanings. */
async function endpoint() {
  const state = { inputs: [] as string[], keys: new Set(), answer: "vectors" };
  const server = createServer(async (request, response) => {
    const { input } = await json(request);
    state.inputs.push(...input);
    state.keys.add(`${request.url} ${request.headers.authorization}`);
    if (state.answer === "nothing") return;
    const data = input.map((text, index) => ({ index, embedding: MEANINGS.map((each) => Number(each.test(text))) }));
    response.writeHead(state.answer === "vectors" ? 200 : 500).end(JSON.stringify({ data: data.reverse() }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  defer(() => server.close().closeAllConnections());
  const search = {
    model: "m",
    url: `http://127.0.0.1:${server.address().port}/v1`,
    headers: { authorization: "Bearer k" },
  };
  return Object.assign(state, { search });
}

const configWith = (search: object, more = {}) => ({
  servers: { s: scripted({ tools }).entry },
  discovery: "search",
  search,
  ...more,
});
const found = async (client, query: string) =>
  (await call(client, "search_tools", { query })).structuredContent.tools.map(({ name }) => name);

test("a search finds by meaning, and vectors are made once", async () => {
  const model = await endpoint();
  const sandbox = new Sandbox(configWith(model.search));
  const first = await stdio(sandbox).connect();
  await eventually(() => found(first, "mkdir")).toEqual(["s__fresh"]);
  expect((await found(first, "show"))[0]).toBe("s__show");
  expect([...model.keys]).toEqual(["/v1/embeddings Bearer k"]);
  await first.close();
  await eventually(() =>
    readdirSync(join(sandbox.stateDir, "vectors")).filter((name) => !name.endsWith(".tmp")),
  ).toHaveLength(1);
  model.inputs.length = 0;
  expect(await found(await stdio(sandbox).connect(), "forget Bob")).toEqual(["s__expunge"]);
  expect(model.inputs).toEqual(["forget Bob"]);
});

test("a hidden tool is not found by its meaning", async () => {
  const policy = { rules: [{ name: "no", effect: "deny", tools: ["s/expunge"] }] };
  const client = await stdio(configWith((await endpoint()).search, { policy })).connect();
  await eventually(() => found(client, "ls")).toEqual(["s__show"]);
  expect(await found(client, "forget Bob")).toEqual([]);
});

test.each(["nothing", "an error"])("a search goes by words while the model answers with %s", async (answer) => {
  const model = Object.assign(await endpoint(), { answer });
  const client = await stdio(configWith(model.search)).connect();
  await eventually(() => model.inputs).not.toEqual([]);
  expect(await found(client, "erases")).toEqual(["s__expunge"]);
});

test("the command waits for the vectors, and makes a damaged file again", async () => {
  const sandbox = new Sandbox(configWith((await endpoint()).search));
  for (const _run of [1, 2]) {
    expect((await sandbox.run("tools", "--search", "ls", "--json")).json().tools).toMatchObject([{ name: "s__show" }]);
    const folder = join(sandbox.stateDir, "vectors");
    for (const name of readdirSync(folder))
      writeFileSync(join(folder, name), '{"version":1,"dimensions":3,"keys":["a"]}\n');
  }
});

test("a local model that cannot be loaded is named in the log, and search still answers", async () => {
  const sandbox = new Sandbox();
  sandbox.configure(configWith({ model: sandbox.dir }));
  const gateway = stdio(sandbox);
  const client = await gateway.connect();
  await eventually(() => gateway.stderr).toContain("search.model cannot be used");
  expect(await found(client, "erases")).toEqual(["s__expunge"]);
});
