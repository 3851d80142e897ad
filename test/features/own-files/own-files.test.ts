import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import {
  callText,
  filesystemServer,
  Sandbox,
  scripted,
  scriptedHttp,
  serve,
  serveProcess,
  temporaryFolder,
} from "../../support/index.ts";

const REFUSED = "names the gateway's own config or state";

/** A file server whose root holds the config, in `conf`, and the state folder. */
async function beside(settings: object = {}) {
  const sandbox = new Sandbox();
  sandbox.write("conf/gateway.env", "TOKEN=t0ps3cret\n");
  sandbox.write("conf/guard.mjs", 'export default { name: "guard", beforeCall() {} };');
  sandbox.write("notes/todo.md", "plain");
  const servers = { files: { ...filesystemServer(sandbox.dir), ...settings } };
  const config = { envFile: "gateway.env", plugins: ["./guard.mjs"], servers, limits: { firstList: "30s" } };
  sandbox.env.MANIFOLD_CONFIG = sandbox.write("conf/gateway.yaml", config);
  const client = await (await serveProcess(sandbox)).connect();
  return {
    sandbox,
    dir: sandbox.dir,
    use: (tool: string, args: Record<string, unknown>) => callText(client, `files__${tool}`, args),
  };
}

test("a local server's call may not name the config, what it draws on, or the gateway's folders", async () => {
  const { sandbox, dir, use } = await beside();
  symlinkSync(join(dir, "conf/gateway.env"), join(dir, "alias"));
  symlinkSync(join(dir, "state"), join(dir, "notes/door"));
  const before = readFileSync(sandbox.env.MANIFOLD_CONFIG, "utf8");
  const own = [
    "conf/gateway.yaml",
    "conf/gateway.env",
    "conf/guard.mjs",
    "conf/gateway.lock",
    "state",
    "state/tokens.json",
    "state/new",
  ];
  const indirect = [
    "alias",
    "notes/door/tokens.json",
    "notes/../conf/./gateway.env",
    "home/.config/manifold/gateway.yaml",
  ];
  const padded = [`${"x".repeat(100_000)}/../conf/gateway.env`, `conf/${"./".repeat(50_000)}gateway.env`];
  for (const path of [...own, ...indirect, ...padded].flatMap((path) => [path, `${dir}/${path}`])) {
    expect([path.slice(-60), await use("read_text_file", { path })]).toEqual([
      path.slice(-60),
      expect.stringContaining(REFUSED),
    ]);
    expect(await use("write_file", { path, content: "servers: {}" })).toContain(REFUSED);
  }
  expect(await use("read_multiple_files", { paths: ["notes/todo.md", "alias"] })).toContain(REFUSED);
  expect([readFileSync(sandbox.env.MANIFOLD_CONFIG, "utf8"), existsSync(join(dir, "conf/gateway.lock"))]).toEqual([
    before,
    false,
  ]);
  await expect.poll(() => sandbox.auditedCalls()[0]).toMatchObject({ decision: "deny", reason: "allowOwnFiles" });
});

test("a folder above them can be used, but not moved away or put in place", async () => {
  const { dir, use } = await beside();
  expect(await use("list_directory", { path: `${dir}/conf` })).toContain("gateway.yaml");
  expect(await use("directory_tree", { path: "." })).toContain("todo.md");
  expect(await use("write_file", { path: "conf/.gitignore", content: "gateway.env" })).toContain("Successfully");
  expect(await use("write_file", { path: "notes/gateway.yaml", content: `See ${dir}/conf/gateway.yaml.` })).toContain(
    "Successfully",
  );
  expect(await use("move_file", { source: "conf", destination: "moved" })).toContain(REFUSED);
  expect(await use("move_file", { source: "notes", destination: "home/.config" })).toContain(REFUSED);
  expect(await use("move_file", { source: "notes", destination: "conf/notes" })).toContain("Successfully");
});

test("allowOwnFiles lifts that", async () => {
  const { use } = await beside({ allowOwnFiles: true });
  expect(await use("read_text_file", { path: "conf/gateway.env" })).toContain("t0ps3cret");
});

test("a server may use its instanceDir, and nothing else in the state folder", async () => {
  const gateway = await serve({ servers: { files: filesystemServer("${instanceDir}") } });
  const client = await gateway.connect();
  const write = (path: string) => callText(client, "files__write_file", { path, content: "x" });
  const folder = (await callText(client, "files__list_allowed_directories")).split("\n").at(-1);
  for (const path of ["note", `${folder}/note`]) expect(await write(path)).toContain("Successfully");
  for (const path of ["../other/note", `${folder}/../../../tokens.json`]) expect(await write(path)).toContain(REFUSED);
});

test("a remote server's file of the same name is not the gateway's", async () => {
  const sandbox = new Sandbox({ servers: { repo: (await scriptedHttp({ tools: ["read"] })).entry } });
  const client = await (await serveProcess(sandbox)).connect();
  for (const path of ["gateway.yaml", sandbox.env.MANIFOLD_CONFIG])
    expect(await callText(client, "repo__read", { path })).toBe("scripted:read");
});

test("a server that merely runs in the gateway's config folder can be given relative paths", async () => {
  const sandbox = new Sandbox();
  const resources = [`file://${sandbox.stateDir}/tokens.json`];
  const servers = { s: scripted({ tools: ["go"], prompts: ["p"], resources }).entry };
  sandbox.env.MANIFOLD_CONFIG = sandbox.write("home/.config/manifold/gateway.yaml", {
    servers,
    limits: { firstList: "30s" },
  });
  const client = await (await serveProcess(sandbox)).connect();
  for (const path of ["src/index.ts", ".", "", "manifold", "manifold/README.md", "https://example.com/gateway.yaml"]) {
    expect([path, await callText(client, "s__go", { path })]).toEqual([path, "scripted:go"]);
  }
  for (const args of [
    { filename: "gateway.yaml" },
    { deep: [{ er: process.platform === "linux" ? "/proc/self/cwd/gateway.yaml" : "./gateway.yaml" }] },
    { path: "../../../state/tokens.json" },
  ]) {
    expect(await callText(client, "s__go", args)).toContain(REFUSED);
  }
  await expect(client.readResource({ uri: resources[0] })).rejects.toThrow(REFUSED);
  await expect(client.getPrompt({ name: "s__p", arguments: { file: "gateway.yaml" } })).rejects.toThrow(REFUSED);
});

test("a project's or a repository's file of the same name, and text about the config, are ordinary", async () => {
  const sandbox = new Sandbox();
  const project = dirname(sandbox.write("project/gateway.yaml", "the project's"));
  const inputSchema = { type: "object", properties: { repo: {}, repo_path: {} } };
  const servers = {
    files: { ...filesystemServer("."), cwd: project },
    s: scripted({ tools: [{ name: "git", inputSchema }, "plain"] }).entry,
  };
  sandbox.configure({ servers });
  const client = await (await serve(sandbox)).connect();
  expect(await callText(client, "files__read_text_file", { path: "gateway.yaml" })).toBe("the project's");
  const facts = Array.from({ length: 30_000 }, (_, index) => `fact ${index} and/or more`);
  const ordinary = [
    { repo: "shop", path: "gateway.yaml" },
    { edits: [{ newText: "./gateway.yaml" }] },
    { repo_path: project, files: ["gateway.yaml"] },
    { entities: [{ name: "gateway.yaml", facts }] },
    { content: `${sandbox.stateDir}/tokens.json is where the tokens are.` },
    { source: `file: x\n${"'a/b%20\\c' ../../d\n".repeat(50_000)}` },
  ];
  for (const args of ordinary) expect(await callText(client, "s__git", args)).toBe("scripted:git");
  for (const args of [{ repo_path: sandbox.dir, files: ["gateway.yaml"] }, { facts: [...facts, "./gateway.yaml"] }]) {
    expect(await callText(client, "s__git", args)).toContain(REFUSED);
  }
  expect(await callText(client, "s__plain", ordinary[0])).toContain(REFUSED);
});

test("a folder that the client gives as a root does not lead to the config", async () => {
  const sandbox = new Sandbox();
  const servers = {
    s: { ...scripted({ tools: ["move_file", "write_file"] }).entry, cwd: temporaryFolder(), roots: "client" },
  };
  sandbox.env.MANIFOLD_CONFIG = sandbox.write("conf/gateway.yaml", { servers, limits: { firstList: "30s" } });
  const client = await (await serve(sandbox)).connect();
  expect(await callText(client, "s__move_file", { source: "conf", destination: "moved" })).toContain(REFUSED);
  expect(await callText(client, "s__write_file", { path: "state/new" })).toContain(REFUSED);
  expect(await callText(client, "s__write_file", { path: "conf/notes.md" })).toBe("scripted:write_file");
});

test("explain gives the refusal, and doctor warns of a server that is given a folder above the config", async () => {
  const sandbox = new Sandbox();
  const elsewhere = temporaryFolder();
  sandbox.configure({ servers: { wide: filesystemServer(sandbox.dir), narrow: filesystemServer(elsewhere) } });
  const explained = await sandbox.run("explain", "wide/write_file", '{"path":"gateway.yaml"}', "--json");
  expect([explained.status, explained.json()]).toMatchObject([1, { decision: "deny", reason: "allowOwnFiles" }]);
  const { findings } = (await sandbox.run("doctor", "--json")).json();
  expect(findings.filter(({ message }) => message.includes("keeps its own"))).toMatchObject([
    { level: "warning", server: "wide" },
  ]);
});
