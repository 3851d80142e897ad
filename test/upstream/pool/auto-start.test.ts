import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  callText,
  fixtureServer,
  promptNames,
  readText,
  resourceUris,
  Sandbox,
  scripted,
  scriptedProcess,
  serve,
  stdio,
  temporaryFolder,
  toolNames,
} from "../../support/index.ts";
import { eventually, isRunning, pidsOf } from "../../support/processes.ts";

const OFFERS = { tools: ["work"], prompts: ["plan"], resources: ["notes://a"], templates: ["notes://day/{day}"] };

/** Opens a window, which lists all that clients do at launch. */
async function launch(sandbox: Sandbox) {
  const client = await stdio(sandbox).connect();
  const templates = (await client.listResourceTemplates()).resourceTemplates.map(({ uriTemplate }) => uriTemplate);
  const lists = [await toolNames(client), await promptNames(client), await resourceUris(client), templates];
  return { client, lists };
}

test("a window whose lists are cached starts only the server that it uses", async () => {
  const [a, b] = [scripted(OFFERS), scripted({ tools: ["other"], resources: ["other://b"] })];
  const sandbox = new Sandbox({ servers: { a: a.entry, b: b.entry } });
  const first = await launch(sandbox);
  await first.client.close();
  const { client, lists } = await launch(sandbox);
  expect(lists).toEqual(first.lists);
  expect(lists.flat()).toHaveLength(6);
  expect(a.received("initialize")).toHaveLength(1);
  expect(await readText(client, "notes://day/1")).toContain("scripted:");
  expect([a, b].map((each) => each.received("initialize").length)).toEqual([2, 1]);
});

test("what a server lists after a call is not cached", async () => {
  const server = scripted({ tools: [{ name: "grow", does: { addTool: "grown" } }] });
  const sandbox = new Sandbox({ servers: { a: server.entry } });
  const first = await launch(sandbox);
  await callText(first.client, "a__grow");
  await eventually(() => toolNames(first.client)).toContain("a__grown");
  await first.client.close();
  expect((await launch(sandbox)).lists[0]).toEqual(["a__grow"]);
});

test("cached lists that turn out stale are announced, and a tool that they lack can be called", async () => {
  const spec = join(temporaryFolder(), "spec");
  const write = (offers: object) => writeFileSync(spec, JSON.stringify({ ...offers, journal: `${spec}.log` }));
  write(OFFERS);
  // Through a shell, so that the edit does not change the cache's key.
  const { command, args } = fixtureServer("scripted", spec);
  const sandbox = new Sandbox({ servers: { a: { command: "sh", args: ["-c", [command, ...args].join(" ")] } } });
  await (await launch(sandbox)).client.close();
  write({ ...OFFERS, tools: ["work", "more"], resources: ["notes://b"] });
  const { client, lists } = await launch(sandbox);
  expect(lists[2]).toEqual(["notes://a"]);
  const heard = new Set();
  client.fallbackNotificationHandler = async ({ method }) => void heard.add(method);
  expect(await callText(client, "a__more")).toBe("scripted:more");
  await eventually(() => heard).toEqual(
    new Set(["notifications/tools/list_changed", "notifications/resources/list_changed"]),
  );
  expect(await resourceUris(client)).toEqual(["notes://b"]);
});

test("under stdio a server that was used stays, and one that was only listed stops", async () => {
  const [used, listed] = [
    scriptedProcess({ tools: [{ name: "count", does: { count: true } }] }),
    scriptedProcess(OFFERS),
  ];
  const servers = { used: used.entry, listed: listed.entry };
  const client = await stdio({ servers, limits: { instanceIdle: "1s" } }).connect();
  expect(await callText(client, "used__count")).toBe("1");
  await toolNames(client);
  await eventually(() => pidsOf(listed).some(isRunning)).toBe(false);
  expect(await callText(client, "used__count")).toBe("2");
  expect(await toolNames(client)).toContain("listed__work");
});

test("serve takes no resources from what a window has cached", async () => {
  const server = scripted(OFFERS);
  const sandbox = new Sandbox({ servers: { a: server.entry } });
  await (await launch(sandbox)).client.close();
  const client = await (await serve(sandbox)).connect();
  expect(await toolNames(client)).toEqual(["a__work"]);
  expect(server.received("initialize")).toHaveLength(1);
  expect(await resourceUris(client)).toEqual(["notes://a"]);
  expect(server.received("initialize")).toHaveLength(2);
});

test("the model is told that a server is down and why: in the instructions, a search and a call", async () => {
  const broken = scriptedProcess({ onStart: { stderr: "DB_URL is not set", exit: 3 } });
  const sandbox = new Sandbox({ servers: { db: broken.entry, a: scripted(OFFERS).entry }, discovery: "search" });
  for (const _launch of ["first", "second"]) {
    const client = await stdio(sandbox).connect();
    expect(client.getInstructions()).toMatch(/down.*"db".*DB_URL is not set/s);
    expect(await callText(client, "search_tools", { query: "query" })).toContain("DB_URL is not set");
    expect(await callText(client, "db__query")).toContain("DB_URL is not set");
    await client.close();
  }
  const remote = (await (await serve(sandbox)).connect()).getInstructions();
  expect(remote).toContain('"db"');
  expect(remote).not.toContain("DB_URL");
});
