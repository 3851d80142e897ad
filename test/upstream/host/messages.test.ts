// What reaches which window when several share one process.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import {
  ElicitRequestSchema,
  ListRootsRequestSchema,
  LoggingMessageNotificationSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, test } from "vitest";
import {
  call,
  callText,
  connectModern,
  eras,
  everythingServer,
  filesystemServer,
  type Sandbox,
  scripted,
  sdkServer,
  stdio,
  temporaryFolder,
  textOf,
  toolNames,
} from "../../support/index.ts";
import { pidsOf } from "../../support/processes.ts";
import { sharing } from "./windows.ts";

const form = {
  method: "elicitation/create",
  params: { message: "Who?", requestedSchema: { type: "object", properties: {} } },
};

async function openWindow(sandbox: Sandbox, name: string) {
  const heard = { questions: [] as string[], logs: [] as string[], updates: [] as string[] };
  const prepare = (client: Client) => {
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      heard.questions.push(params.message);
      return { action: "accept", content: { name } };
    });
    client.setNotificationHandler(LoggingMessageNotificationSchema, ({ params }) => void heard.logs.push(params.level));
    client.setNotificationHandler(
      ResourceUpdatedNotificationSchema,
      ({ params }) => void heard.updates.push(params.uri),
    );
  };
  const client = await stdio(sandbox).connect({ capabilities: { elicitation: {} }, prepare });
  await client.listTools();
  return { client, ...heard };
}

const twoWindows = async (sandbox: Sandbox) => [await openWindow(sandbox, "ada"), await openWindow(sandbox, "bob")];

describe.each(eras)("a shared %s server", (era) => {
  test("gives each window its own answers, progress, questions, logs and updates, and all of them new lists", async () => {
    const server = await sdkServer(era);
    const [ada, bob] = await twoWindows(sharing(server.entry));

    const texts = ["a", "b", "c".repeat(300_000), "é".repeat(5000)];
    const reply = (text: string, at: number) =>
      callText([ada, bob][at % 2].client, "s__reply", { result: { content: [{ type: "text", text }] } });
    expect(await Promise.all(texts.map(reply))).toEqual(texts);

    const steps: number[] = [];
    const onprogress = ({ progress }: { progress: number }) => steps.push(progress);
    const working = ada.client.callTool({ name: "s__progress", arguments: { tag: "p" } }, undefined, { onprogress });
    await expect.poll(() => steps).toEqual([1, 2]);
    // Only the same process knows the tag.
    await call(bob.client, "s__release", { tag: "p" });
    expect(textOf(await working)).toBe('"done"');

    expect(await callText(bob.client, "s__ask", { rounds: [{ form }] })).toContain("bob");
    expect([ada.questions, bob.questions]).toEqual([[], ["[s] Who?"]]);

    await ada.client.setLoggingLevel("debug");
    await bob.client.setLoggingLevel("error");
    for (const { client } of [ada, bob]) await call(client, "s__log", { tag: "l" });
    await expect.poll(() => [ada.logs, bob.logs]).toEqual([["debug", "warning", "error"], ["error"]]);

    const [{ uri }] = (await ada.client.listResources()).resources;
    for (const { client } of [ada, bob]) await client.subscribeResource({ uri });
    await ada.client.unsubscribeResource({ uri });
    await call(ada.client, "s__touch", { uri: "fixture://note" });
    await expect.poll(() => [ada.updates, bob.updates]).toEqual([[], [uri]]);

    await call(ada.client, "s__grow", { feature: "tools", name: "fresh" });
    await expect.poll(() => toolNames(bob.client)).toContain("s__fresh");

    const cancel = new AbortController();
    const hang = ({ client }: typeof ada, tag: string, signal?: AbortSignal) =>
      client.callTool({ name: "s__hang", arguments: { tag } }, undefined, { signal }).catch(() => {});
    void hang(ada, "ada");
    void hang(bob, "bob", cancel.signal);
    await expect.poll(() => [server.events("ada"), server.events("bob")]).toEqual([["started"], ["started"]]);
    cancel.abort();
    await expect.poll(() => server.events("bob")).toContain("cancelled");
    expect(server.events("ada")).toEqual(["started"]);
  });

  test("asks the modern client that called", async () => {
    const sandbox = sharing((await sdkServer(era)).entry);
    const open = (name: string) =>
      connectModern(stdio(sandbox), {
        capabilities: { elicitation: { form: {} } },
        prepare: (client) =>
          client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name } })),
      });
    const clients = { ada: await open("ada"), bob: await open("bob") };
    for (const [name, client] of Object.entries(clients)) {
      expect(textOf(await client.callTool({ name: "s__ask", arguments: { rounds: [{ form }] } }))).toContain(name);
    }
  });
});

test("a legacy server's question waits until only one window can have caused it, and is never guessed at", async () => {
  const folder = temporaryFolder();
  const [first, second] = [join(folder, "first"), join(folder, "second")];
  const server = scripted({
    tools: [
      { name: "wait", does: { until: first } },
      { name: "ask", does: { elicit: 1 } },
      { name: "both", does: { until: second, elicit: 1 } },
    ],
  });
  const sandbox = sharing(server.entry);
  const [ada, bob] = await twoWindows(sandbox);
  const calls = () => server.received("tools/call").length;
  const waiting = call(ada.client, "s__wait");
  await expect.poll(calls).toBe(1);
  const asking = callText(bob.client, "s__ask", { tag: "for bob" });
  await expect.poll(calls).toBe(2);
  writeFileSync(first, "");
  await waiting;
  expect(await asking).toContain("bob");

  const both = [ada, bob].map(({ client }) => callText(client, "s__both", { tag: "whose?" }));
  await expect.poll(calls).toBe(4);
  writeFileSync(second, "");
  for (const text of await Promise.all(both)) expect(text).toContain("cannot tell which window");
  expect([ada.questions, bob.questions]).toEqual([[], ["[s] for bob"]]);
  expect(pidsOf(server)).toHaveLength(1);
});

test("a legacy task's question reaches the window that made the task, while another has a call open", async () => {
  const [ada, bob] = await twoWindows(sharing(everythingServer()));
  void call(bob.client, "s__trigger-long-running-operation", { duration: 60, steps: 1 }).catch(() => {});
  const params = { name: "s__simulate-research-query", arguments: { topic: "tea", ambiguous: true } };
  const task = ada.client.experimental.tasks.callToolStream(params, undefined, { task: { ttl: 60_000 } });
  for await (const { type } of task) if (type === "error" || ada.questions.length > 0) break;
  expect([ada.questions.length, bob.questions.length]).toEqual([1, 0]);
});

test("an answer that is too large or unreadable fails its own call alone", async () => {
  const tools = [
    { name: "large", does: { text: "x".repeat(300_000) } },
    { name: "broken", does: { raw: "{oops" } },
    "fine",
  ];
  const [ada, bob] = await twoWindows(sharing(scripted({ tools }).entry, { limits: { resultSize: "100KiB" } }));
  expect(await callText(ada.client, "s__large")).toContain("limits.resultSize");
  expect(await callText(bob.client, "s__broken")).toContain("cannot be read");
  expect(await callText(ada.client, "s__fine")).toBe("scripted:fine");
});

test("a server has the configured roots before any window's first call", async () => {
  const root = temporaryFolder();
  for (const { client } of await twoWindows(sharing({ ...filesystemServer(temporaryFolder()), roots: [root] }))) {
    expect(await callText(client, "s__list_allowed_directories")).toContain(root);
  }
});

test("windows with the same roots share a server, and one whose roots change takes nobody with it", async () => {
  const [shop, blog] = [temporaryFolder(), temporaryFolder()];
  const sandbox = sharing({ ...filesystemServer(temporaryFolder()), roots: "client" });
  const roots = [shop, shop];
  const open = (window: number) =>
    stdio(sandbox).connect({
      capabilities: { roots: { listChanged: true } },
      prepare: (client) =>
        client.setRequestHandler(ListRootsRequestSchema, () => ({
          roots: [{ uri: pathToFileURL(roots[window]).href }],
        })),
    });
  const [first, second] = [await open(0), await open(1)];
  const served = (client) => callText(client, "s__list_allowed_directories");
  for (const client of [first, second]) expect(await served(client)).toContain(shop);
  roots[0] = blog;
  await first.sendRootsListChanged();
  expect(await served(first)).toContain(blog);
  expect(await served(second)).toContain(shop);
});
