import { chmodSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { readSecret } from "../../../src/secrets/keychain-file.ts";
import { SecretStore } from "../../../src/setup/edit/secret-store.ts";
import {
  callText,
  eventually,
  everythingServer,
  filesystemServer,
  Sandbox,
  scripted,
  scriptedHttp,
  stdioProcess,
  temporaryFolder,
  toolNames,
} from "../../support/index.ts";
import { serveJson } from "../../support/protected-server.ts";

const sandboxWith = (config?: ConstructorParameters<typeof Sandbox>[0]) =>
  new Sandbox(config, { MANIFOLD_KEYCHAIN: "off" });
const textOf = ({ env }: Sandbox) => readFileSync(env.MANIFOLD_CONFIG, "utf8");
const words = ({ command, args }: { command: string; args: string[] }) => ["--", command, ...args];

async function setSecret(sandbox: Sandbox, name: string, value: string) {
  const command = sandbox.begin("secret", "set", name);
  command.stdin.end(value);
  return { status: await command.exited, stdout: command.stdout };
}

test("add makes a config, keeps secrets out of it, and tries the server", async () => {
  const sandbox = sandboxWith();
  const server = await scriptedHttp({ tools: ["one"] });
  const added = await sandbox.run("add", "web", server.entry.url, "-H", "Authorization: Bearer hunter2", "--json");
  expect(added.json()).toMatchObject({ ok: true, outcome: "up", tools: ["one"] });
  expect(readFileSync(added.json().config, "utf8")).toContain("Bearer ${secret:web.AUTHORIZATION}");
  expect(added.stdout).not.toContain("hunter2");
  expect(server.received("tools/list")[0]?.headers?.authorization).toBe("Bearer hunter2");
});

test("typed words stay text, and a relative path means the working folder", async () => {
  const sandbox = sandboxWith("servers: {}\n");
  const add = async (...args: string[]) => (await sandbox.run("add", "--no-try", "--json", ...args)).json().entry;
  expect(await add("a", "-e", "A=${HOME}", "--", "npx", "-y", "@a/b@1.0")).toMatchObject({
    env: { A: "$${HOME}" },
    cwd: "${project:-~}",
  });
  expect(await add("b", "--", "node", "build/index.js")).toMatchObject({ cwd: sandbox.dir });
  expect(await add("s", "--", "sh", "-c", "A=1 node ./server.js")).toMatchObject({ cwd: sandbox.dir });
  expect(await add("c", "--expand", "-e", "TOKEN=${secret:t}", "--", "x")).toMatchObject({
    env: { TOKEN: "${secret:t}" },
  });
});

test.each([
  [["a", "--", "x"], "has a server named a"],
  [["b", "npx", "-y", "x"], "Put -- before"],
  [["b", "http://127.0.0.1:1/", "-e", "TOKEN=hunter2"], "applies only to a server with a command"],
  [["b", "-H", "hunter2", "http://127.0.0.1:1/"], "--header takes"],
  [["b"], "Give a URL"],
  [["b", "api.yaml"], "use --openapi"],
  [["b", "--openapi", "api.yaml", "--from", "server.json"], "not both"],
])("add %j is refused, and writes nothing", async (args, cause) => {
  const sandbox = sandboxWith("servers: {a: {command: x}}");
  const { status, stderr } = await sandbox.run("add", ...args);
  expect([status, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(stderr).not.toContain("hunter2");
  expect([textOf(sandbox), existsSync(join(sandbox.stateDir, "secrets.json"))]).toEqual([
    "servers: {a: {command: x}}",
    false,
  ]);
});

test("a server that does not start stays, and add fails", async () => {
  const sandbox = sandboxWith("");
  expect(await sandbox.run("add", "a", "--", "no-such-program")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("manifold remove a"),
  });
  expect(textOf(sandbox)).toContain("no-such-program");
});

test("edits at once all arrive, through a link, with the mode kept and no variable set", async () => {
  const sandbox = sandboxWith();
  const real = sandbox.write("real.yaml", 'audit: {dir: "${UNSET}"}\nservers:\n  a: {command: "${ALSO_UNSET}"}\n');
  chmodSync(real, 0o640);
  symlinkSync(real, join(sandbox.dir, "gateway.yaml"));
  const adds = ["b", "c", "d"].map((name) => sandbox.run("add", name, "--no-try", "--", "x"));
  const runs = await Promise.all([...adds, sandbox.run("disable", "a", "-c", real)]);
  expect(runs.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
  expect(parse(readFileSync(real, "utf8")).servers).toMatchObject({ a: { disabled: true }, b: {}, c: {}, d: {} });
  expect([statSync(real).mode & 0o777, lstatSync(join(sandbox.dir, "gateway.yaml")).isSymbolicLink()]).toEqual([
    0o640,
    true,
  ]);
});

test("remove refuses a server that a rule or a profile names, and suggests a name", async () => {
  const text = 'audit: {dir: "${UNSET}"}\nservers: {files: {command: x}}\nprofiles:\n  p: {tools: [files/*]}\n';
  const sandbox = sandboxWith(text);
  expect(await sandbox.run("remove", "files")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/:4:\d+ +profiles.p.tools\[0\] names files/),
  });
  expect((await sandbox.run("remove", "file")).stderr).toContain('Did you mean "files"?');
  expect(textOf(sandbox)).toBe(text);
});

test("a running window follows add, disable, enable and remove", async () => {
  const sandbox = sandboxWith({ servers: { a: scripted({ tools: ["one"] }).entry } });
  const client = await stdioProcess(sandbox).connect();
  const steps: [string[], string[]][] = [
    [
      ["add", "b", ...words(scripted({ tools: ["two"] }).entry)],
      ["a__one", "b__two"],
    ],
    [["disable", "a"], ["b__two"]],
    [
      ["enable", "a"],
      ["a__one", "b__two"],
    ],
    [["remove", "b"], ["a__one"]],
  ];
  for (const [args, tools] of steps) {
    expect(await sandbox.run(...args)).toMatchObject({ status: 0 });
    await eventually(() => toolNames(client)).toEqual(tools);
  }
});

test("a missing secret keeps one server down, and a set or changed one reaches a running window", async () => {
  const sandbox = sandboxWith();
  const needy = { ...everythingServer(), env: { DB: "${secret:db}" } };
  sandbox.configure({ servers: { needy, files: filesystemServer(sandbox.dir) } });
  const gateway = stdioProcess(sandbox);
  const client = await gateway.connect();
  expect(await toolNames(client)).toContain("files__read_text_file");
  await eventually(() => gateway.stderr).toContain("manifold secret set db");
  for (const value of ["first-value", "second-value"]) {
    expect(await setSecret(sandbox, "db", `${value}\r\n`)).toEqual({
      status: 0,
      stdout: expect.stringContaining("only you can read"),
    });
    await eventually(() => callText(client, "needy__get-env").catch(String)).toContain(`"DB": "${value}"`);
  }
  const path = join(sandbox.stateDir, "secrets.json");
  expect(statSync(path).mode & 0o777).toBe(0o600);
  expect(await callText(client, "files__read_text_file", { path })).not.toContain("second-value");
});

test("a secret is masked in what its server writes, and can be listed and removed", async () => {
  const leaky = { command: process.execPath, args: ["-e", "console.error('got', process.argv[1])", "${secret:db}"] };
  const sandbox = sandboxWith({ servers: { leaky } });
  await setSecret(sandbox, "db", "plain words");
  const { stdout } = await sandbox.run("doctor");
  expect([stdout.includes("got"), stdout.includes("plain words")]).toEqual([true, false]);
  expect((await sandbox.run("secret", "list", "--json")).json()).toEqual({ secrets: [{ name: "db", store: "file" }] });
  expect((await sandbox.run("secret", "remove", "db")).status).toBe(0);
  expect(sandbox.storedText()).not.toContain("plain words");
  expect([(await sandbox.run("secret", "remove", "db")).status, (await setSecret(sandbox, "db", "\n")).status]).toEqual(
    [2, 2],
  );
});

test("a keychain holds the only copy of a value, and keeps no old one", async () => {
  const held = new Map<string, string>();
  const keychain = (account: string) => ({
    getPassword: () => held.get(account) ?? null,
    setPassword: (value: string) => void held.set(account, value),
    deleteCredential: () => held.delete(account),
  });
  const store = new SecretStore(join(temporaryFolder(), "secrets.json"), keychain);
  for (const value of ["first-value", "second-value"]) {
    expect(await store.set("db", value)).toEqual({ store: "keychain" });
    expect([readSecret(store.path, "db", keychain), ...held.values()]).toEqual([value, value]);
    expect(readFileSync(store.path, "utf8")).not.toContain(value);
  }
  await store.remove("db");
  expect(held.size).toBe(0);
  expect(() => readSecret(store.path, "db", keychain)).toThrow("manifold secret set db");
});

test("a gateway without the session's variables reads a secret on the bus that it was stored on", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const keychain = () => ({
    getPassword: () => process.env.DBUS_SESSION_BUS_ADDRESS ?? null,
    setPassword() {},
    deleteCredential: () => true,
  });
  const store = new SecretStore(join(temporaryFolder(), "secrets.json"), keychain);
  vi.stubEnv("DBUS_SESSION_BUS_ADDRESS", "test:bus");
  await store.set("db", "value");
  vi.stubEnv("DBUS_SESSION_BUS_ADDRESS", undefined);
  expect([readSecret(store.path, "db", keychain), process.env.DBUS_SESSION_BUS_ADDRESS]).toEqual([
    "test:bus",
    undefined,
  ]);
});

test("add --project keeps as its prefix a name that another project has", async () => {
  const servers = { memory: { command: "x", projects: [temporaryFolder()] } };
  // The home folder is no project.
  const sandbox = new Sandbox(JSON.stringify({ servers }), { HOME: temporaryFolder(), USERPROFILE: temporaryFolder() });
  const add = () => sandbox.run("add", "memory", "--project", "--no-try", "--json", "--", "y");
  expect((await add()).json()).toMatchObject({ entry: { prefix: "memory", projects: [sandbox.dir] } });
  expect(await add()).toMatchObject({ status: 2 });
  expect(Object.keys(parse(textOf(sandbox)).servers)).toEqual(["memory", expect.stringMatching(/^memory-/)]);
});

test("add takes an OpenAPI document as a file or a URL, and tries the API", async () => {
  const sandbox = sandboxWith("servers: {}\n");
  const document = { openapi: "3.1.0", paths: { "/a": { get: {} } } };
  const origin = await serveJson(() => [200, document]);
  const file = sandbox.write("api.json", document);
  const add = async (...args: string[]) => (await sandbox.run("add", "--json", ...args)).json();
  expect(await add("a", origin, "--openapi", "api.json")).toMatchObject({
    entry: { openapi: file, url: origin },
    tools: ["get_a"],
  });
  expect(await add("b", "--openapi", `${origin}/api.json?api_key=hunter2`)).toMatchObject({ tools: ["get_a"] });
  expect(textOf(sandbox)).not.toContain("hunter2");
  const down = await serveJson(() => [502]);
  expect(await add("c", down, "--openapi", "api.json")).toMatchObject({ ok: false });
});
