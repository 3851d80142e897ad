import { expect, test } from "vitest";
import { loadConfig } from "../../src/runtime/config.ts";
import { fillCache } from "../../src/setup/fill-cache.ts";
import { defer, Sandbox, scripted, scriptedHttp } from "../support/index.ts";
import { launchAs } from "./launch-as.ts";

const lists = { tools: ["read"], prompts: ["greet"], resources: ["docs://guide"], templates: ["people://{id}"] };

test("each named server gives its tools, its failure, or its need for a login", async () => {
  const other = scripted(lists);
  const sandbox = new Sandbox({
    servers: {
      up: scripted(lists).entry,
      broken: { command: "/no/such/program" },
      private: { ...(await scriptedHttp({}, { status: 401 })).entry, oauth: {} },
      other: other.entry,
    },
  });
  const { env } = process;
  process.env = sandbox.env;
  defer(() => void Object.assign(process, { env }));
  const options = { clients: ["codex", "vscode"], servers: ["up", "broken", "private"] };
  expect(await fillCache(loadConfig(sandbox.env.MANIFOLD_CONFIG), options)).toEqual([
    { server: "up", outcome: "up", tools: ["read"] },
    { server: "broken", outcome: "failed", message: expect.stringContaining("/no/such/program") },
    { server: "private", outcome: "login", message: expect.stringContaining("login private") },
  ]);
  expect(other.received()).toEqual([]);
});

test("after doctor, the launch of a client on this machine starts no server", async () => {
  const server = scripted(lists);
  const sandbox = new Sandbox({ servers: { s: server.entry } });
  sandbox.write("home/.claude.json", {});
  await sandbox.run("doctor");
  const before = server.received().length;
  expect(await launchAs("claude-code", sandbox.entry("stdio"))).toEqual(["s__read"]);
  expect(server.received()).toHaveLength(before);
});
