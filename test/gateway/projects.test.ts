// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import { existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import {
  callText,
  connectModern,
  filesystemServer,
  Sandbox,
  scripted,
  scriptedProcess,
  serve,
  stdio,
  temporaryFolder,
  textOf,
  toolNames,
} from "../support/index.ts";
import { eventually, pidsOf } from "../support/processes.ts";

function folders() {
  const base = realpathSync(temporaryFolder());
  const [shop, blog, inner, shopping] = ["my shop", "blog", "my shop/api", "my shopping"].map((name) =>
    join(base, name),
  );
  for (const folder of [shop, blog, inner, shopping]) mkdirSync(folder, { recursive: true });
  return { base, shop, blog, inner, shopping };
}

const rootsOf = (folder: string) => ({
  roots: [{ uri: folder.includes("://") ? folder : pathToFileURL(folder).href }],
});

/** A legacy client whose first root is `folder`, or what that returns. */
const openOn = (folder: string | (() => string | Promise<string>)) => ({
  capabilities: { roots: { listChanged: true } },
  prepare: (client) =>
    client.setRequestHandler(ListRootsRequestSchema, async () =>
      rootsOf(typeof folder === "string" ? folder : await folder()),
    ),
});

const named = (name: string, more = {}) => ({ ...scripted({ name, tools: ["read"] }).entry, ...more });
const allowed = (client) => callText(client, "files__list_allowed_directories").catch(String);

test("each project has its own server under one prefix, and the nearest folder wins", async () => {
  const { base, shop, blog, inner, shopping } = folders();
  symlinkSync(blog, join(base, "link"));
  const gateway = stdio({
    servers: {
      memory: named("everywhere"),
      "memory-shop": named("shop", { prefix: "memory", projects: [shop] }),
      "memory-api": named("api", { prefix: "memory", projects: [inner] }),
      "memory-blog": named("blog", { prefix: "memory", projects: [join(base, "link")] }),
    },
  });
  const expected = { [shop]: "shop", [inner]: "api", [blog]: "blog", [shopping]: "everywhere" };
  for (const [folder, server] of Object.entries(expected)) {
    const client = await gateway.connect(openOn(folder));
    expect(await toolNames(client)).toEqual(["memory__read"]);
    expect(await callText(client, "memory__read")).toBe(`${server}:read`);
  }
});

test("a server of another project is neither started, described nor reachable", async () => {
  const { shop, blog } = folders();
  const db = scripted({ tools: ["query"], resources: ["db://x"], instructions: "About the shop." });
  const config = { servers: { db: { ...db.entry, projects: [shop], start: "eager" }, a: named("a") } };
  for (const client of [await stdio(config).connect(openOn(blog)), await (await serve(config)).connect(openOn(shop))]) {
    expect(await toolNames(client)).toEqual(["a__read"]);
    expect(client.getInstructions()).toBeUndefined();
    await expect(callText(client, "db__query")).rejects.toThrow("Unknown tool");
    await expect(client.readResource({ uri: "db://x" })).rejects.toThrow("not found");
  }
  expect(db.received()).toEqual([]);
});

test("${project} is the client's first root, and follows it", async () => {
  const { shop, blog } = folders();
  let root = shop;
  const client = await stdio({ servers: { files: filesystemServer("${project}") } }).connect(openOn(() => root));
  expect(await allowed(client)).toContain(shop);
  root = blog;
  await client.sendRootsListChanged();
  expect(await allowed(client)).toContain(blog);
});

test.each([
  ["/", "the client's first root is the root folder"],
  ["/no/such/folder", "a folder that does not exist"],
  ["https://example.com/x", "not a folder on this machine"],
])("with %s for a root, a server that needs a project is down and says why", async (root, why) => {
  const client = await stdio({ servers: { files: filesystemServer("${project}") } }).connect(openOn(root));
  expect(await allowed(client)).toContain(why);
});

test("a client that fails to give its roots has the launch folder", async () => {
  const client = await stdio({ servers: { files: filesystemServer("${project}") } }).connect(
    openOn(() => Promise.reject(new Error("No roots."))),
  );
  expect(await allowed(client)).toContain(process.cwd());
});

test("a modern client is asked for its roots in its first call, and its servers follow a change", async () => {
  const { shop, blog } = folders();
  let open = shop;
  const servers = { files: filesystemServer("${project}"), rooted: { ...filesystemServer(shop), roots: "client" } };
  const client = await connectModern(stdio({ servers }), {
    capabilities: { roots: {} },
    prepare: (client) => client.setRequestHandler("roots/list", () => rootsOf(open)),
  });
  const folder = async (server: string) =>
    textOf(await client.callTool({ name: `${server}__list_allowed_directories` }));
  expect(await folder("files")).toContain(shop);
  expect(await folder("rooted")).toContain(shop);
  open = blog;
  await expect.poll(() => folder("files"), { timeout: 10_000 }).toContain(blog);
  expect(await folder("rooted")).toContain(blog);
});

test("a window's instructions come from the cache, though its roots come after the handshake", async () => {
  const { shop, blog } = folders();
  const server = (instructions: string) => ({
    ...scriptedProcess({ tools: ["read"], instructions }).entry,
    cwd: "${project}",
  });
  const gateway = stdio({ servers: { a: server("Read first."), b: server(`You are in ${shop}.`) } });
  const first = await gateway.connect(openOn(shop));
  await toolNames(first);
  await first.close();
  const instructions = (await gateway.connect(openOn(blog))).getInstructions();
  expect(instructions).toContain("Read first.");
  expect(instructions).not.toContain(shop);
});

test("rules read caller.project, which is empty for a caller who has none", async () => {
  const { shop, blog, inner } = folders();
  const config = {
    servers: { a: named("a") },
    policy: {
      rules: [{ name: "not-in-shop", effect: "deny", tools: ["a/read"], when: `within(caller.project, "${shop}")` }],
      tests: [
        { tool: "a/read", project: inner, expect: "deny" },
        { tool: "a/read", expect: "allow" },
      ],
    },
  };
  const inShop = await stdio(config).connect(openOn(inner));
  expect(await toolNames(inShop)).toEqual([]);
  await expect(callText(inShop, "a__read")).rejects.toThrow("Unknown tool");
  expect(await callText(await stdio(config).connect(openOn(blog)), "a__read")).toBe("a:read");
  expect(await callText(await (await serve(config)).connect(openOn(shop)), "a__read")).toBe("a:read");
});

test.each(["legacy", "modern"])("a server has a %s client's roots before its first call", async (era) => {
  const { shop, blog } = folders();
  const gateway = stdio({ servers: { files: { ...filesystemServer(blog), roots: "client" } } });
  const client =
    era === "legacy"
      ? await gateway.connect(openOn(() => new Promise((resolve) => setTimeout(resolve, 200, shop))))
      : await connectModern(gateway, {
          capabilities: { roots: {} },
          prepare: (client) => client.setRequestHandler("roots/list", () => rootsOf(shop)),
        });
  await client.callTool({ name: "files__write_file", arguments: { path: "notes.md", content: "x" } });
  expect([shop, blog].filter((folder) => existsSync(join(folder, "notes.md")))).toEqual([shop]);
});

test("a call that follows a change of roots waits for the server to have them", async () => {
  const { shop, blog } = folders();
  let root = shop;
  const gateway = stdio({ servers: { files: { ...filesystemServer(shop), roots: "client" } } });
  const client = await gateway.connect(openOn(() => root));
  await allowed(client);
  root = blog;
  await client.sendRootsListChanged();
  expect(await allowed(client)).toContain(blog);
});

test("local commands have the working folder as their project", async () => {
  const sandbox = new Sandbox();
  const { shop } = folders();
  const here = join(sandbox.dir, "home/app");
  mkdirSync(here);
  const elsewhere = scripted({ tools: ["read"] });
  sandbox.configure({ servers: { a: named("a", { projects: [here] }), b: { ...elsewhere.entry, projects: [shop] } } });
  const entry = sandbox.entry.bind(sandbox);
  sandbox.entry = (...args) => ({ ...entry(...args), cwd: here });
  const listed = await sandbox.run("tools", "--json");
  expect([listed.status, listed.json().tools.map(({ name }) => name)]).toEqual([0, ["a__read"]]);
  await sandbox.run("doctor");
  await eventually(() => pidsOf(elsewhere)).not.toEqual([]);
});
