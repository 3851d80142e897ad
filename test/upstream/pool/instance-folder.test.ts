// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import type { ClientScope } from "../../../src/protocol/client.ts";
import { configFromObject } from "../../../src/runtime/config.ts";
import { folderFor } from "../../../src/upstream/pool/instance-folder.ts";
import { ann, auth, bob } from "../../support/callers.ts";
import { call, callText, memoryServer, Sandbox, scriptedProcess, serve, stdio } from "../../support/index.ts";
import { POSIX } from "../../support/posix.ts";
import { reconfigure } from "../../support/reload.ts";

const memory = (settings: object = {}) => ({
  servers: { memory: { ...memoryServer(), env: { MEMORY_FILE_PATH: "${instanceDir}/memory.jsonl" }, ...settings } },
  auth,
});

const remember = (client: Client, name: string) =>
  call(client, "memory__create_entities", { entities: [{ name, entityType: "note", observations: [] }] });

async function recall(client: Client): Promise<string[]> {
  const { entities } = JSON.parse(await callText(client, "memory__read_graph"));
  return entities.map(({ name }: { name: string }) => name);
}

const foldersIn = ({ stateDir }: Sandbox) => readdirSync(join(stateDir, "instances/memory"));

test("each caller of the memory server has its own file, after a restart and with other settings too", async () => {
  const sandbox = new Sandbox(memory());
  const first = await serve(sandbox);
  await remember(await first.connect({ key: ann }), "ann's");
  await remember(await first.connect({ key: bob }), "bob's");
  expect(await recall(await first.connect({ key: ann, capabilities: { elicitation: {} } }))).toEqual(["ann's"]);
  await first.stop();
  const modes = foldersIn(sandbox).map((name) => statSync(join(sandbox.stateDir, "instances/memory", name)).mode);
  if (POSIX) expect(modes.map((mode) => mode & 0o777)).toEqual([0o700, 0o700]);

  sandbox.configure(memory({ cwd: "${instanceDir}/work" }));
  const second = await serve(sandbox);
  expect(await recall(await second.connect({ key: bob }))).toEqual(["bob's"]);
  expect(await recall(await second.connect({ key: ann }))).toEqual(["ann's"]);
});

test("a reload moves a caller to its own folder, and a later one keeps it there", async () => {
  const gateway = await serve(memory(memoryServer()));
  const client = await gateway.connect({ key: ann });
  await remember(client, "everyone's");
  await reconfigure(gateway.sandbox, memory());
  await remember(client, "ann's");
  await reconfigure(gateway.sandbox, memory({ cwd: "${instanceDir}" }));
  expect([await recall(client), await recall(await gateway.connect({ key: bob }))]).toEqual([["ann's"], []]);
});

test("a shared server has one folder", async () => {
  const gateway = await serve(memory({ isolation: "shared" }));
  await remember(await gateway.connect({ key: ann }), "ours");
  expect(await recall(await gateway.connect({ key: bob }))).toEqual(["ours"]);
  expect(foldersIn(gateway.sandbox)).toEqual(["shared"]);
});

test("a session's folder is its own, and ends with it", async () => {
  const gateway = await serve(memory({ isolation: "session" }));
  const [one, other] = [await gateway.connect({ key: ann }), await gateway.connect({ key: ann })];
  await remember(one, "mine");
  expect([await recall(one), await recall(other)]).toEqual([["mine"], []]);
  await (one.transport as StreamableHTTPClientTransport).terminateSession();
  await expect.poll(() => foldersIn(gateway.sandbox)).toHaveLength(1);
});

test("under stdio the folder is the local user's, and escaped or inserted text is not taken for it", async () => {
  const { entry } = scriptedProcess({ tools: [{ name: "show", does: { echo: "env" } }] });
  const env = { DIR: "${instanceDir}", ESCAPED: "$${instanceDir}", INSERTED: "${TEXT}" };
  const sandbox = new Sandbox({ servers: { s: { ...entry, env } } }, { TEXT: "${instanceDir}" });
  expect(JSON.parse(await callText(await stdio(sandbox).connect(), "s__show"))).toMatchObject({
    DIR: join(sandbox.stateDir, "instances/s/caller-local"),
    ESCAPED: "${instanceDir}",
    INSERTED: "${instanceDir}",
  });
});

test("any two names of callers or servers give two folders, at the same depth", () => {
  const odd = ["..", ".", "../x", "a/b", "a\\b", "a_b", "A_B", "é", "e\u0301", "nul", "shared", "a.", "a ", "a"];
  const names = [...odd, "\uD800", "\uD801", "x".repeat(5000), "x".repeat(5001)];
  const [config] = configFromObject({ servers: { s: { command: "a", args: ["${instanceDir}"] } } }).servers;
  const paths = names.flatMap((name) =>
    names.map((id) => folderFor("/state", { ...config, name }, { caller: { id } } as ClientScope)?.path ?? ""),
  );
  expect(new Set(paths).size).toBe(names.length ** 2);
  for (const path of paths) {
    expect(dirname(dirname(path))).toBe(join("/state", "instances"));
    expect(path).toMatch(/^[\\/a-z\d_+-]{1,170}$/);
  }
});

test.each([{ url: "http://127.0.0.1:9/${instanceDir}" }, { command: "${project}/run" }])(
  "%j is refused, with the places where the variable works",
  (s) => expect(() => configFromObject({ servers: { s } })).toThrow("only in a local server's args, env and cwd"),
);
