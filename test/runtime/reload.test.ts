import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { callText, Sandbox, scripted, serveProcess, start, toolNames, transports } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";
import { eventually, reloads } from "../support/reload.ts";

const server = () => scripted({ tools: ["a", "b", { name: "env", does: { echo: "env" } }] });

describe.each(transports)("over %s, a reload", (transport) => {
  async function setUp(prepare?: (sandbox: Sandbox) => void) {
    const { entry } = server();
    const allowing = (...allowTools: string[]) => ({ servers: { s: { ...entry, allowTools } } });
    const sandbox = new Sandbox(allowing("a"));
    prepare?.(sandbox);
    const gateway = await start(transport, sandbox);
    const client = await gateway.connect();
    const lists = (...names: string[]) => eventually(() => toolNames(client)).toEqual(names);
    await lists("s__a");
    return { entry, allowing, sandbox, gateway, client, lists, path: join(sandbox.dir, "gateway.yaml") };
  }

  test("follows edits in place, saves by rename, and a file that is deleted and written again", async () => {
    const { allowing, sandbox, gateway, lists, path } = await setUp();
    sandbox.configure(allowing("b"));
    await lists("s__b");
    for (const tool of ["a", "b"]) {
      renameSync(sandbox.write("saving", allowing(tool)), path);
      await lists(`s__${tool}`);
    }
    rmSync(path);
    await eventually(() => gateway.stderr).toContain("does not exist");
    sandbox.configure(allowing("a"));
    await lists("s__a");
  });

  posixTest("follows a mounted volume whose folder is swapped by symlink", async () => {
    const mount = ({ dir }: Sandbox, version: string) => {
      symlinkSync(version, join(dir, "..next"));
      renameSync(join(dir, "..next"), join(dir, "..data"));
    };
    const { allowing, sandbox, lists } = await setUp((box) => {
      mkdirSync(join(box.dir, "..1"));
      renameSync(join(box.dir, "gateway.yaml"), join(box.dir, "..1/gateway.yaml"));
      mount(box, "..1");
      symlinkSync("..data/gateway.yaml", join(box.dir, "gateway.yaml"));
    });
    sandbox.write("..2/gateway.yaml", allowing("b"));
    mount(sandbox, "..2");
    rmSync(join(sandbox.dir, "..1"), { recursive: true });
    await lists("s__b");
  });

  test("keeps the old config while the file is empty or half written, and says so", async () => {
    const { allowing, sandbox, gateway, client, lists, path } = await setUp();
    const text = JSON.stringify(allowing("b"));
    writeFileSync(path, "");
    await eventually(() => gateway.stderr).toMatch(/previous one stays in force.*lists no servers/);
    writeFileSync(path, text.slice(0, -20));
    await eventually(() => gateway.stderr).toMatch(/previous one stays in force.*gateway\.yaml:1:\d{2,}/);
    // One edit may be read, and so refused, more than once.
    await eventually(() => reloads(sandbox).slice(0, 2)).toEqual([false, false]);
    expect(reloads(sandbox)).not.toContain(true);
    expect(await callText(client, "s__a")).toBe("scripted:a");
    writeFileSync(path, text);
    await lists("s__b");
  });

  test("follows an envFile and a secret file, also when they are created after the edit that names them", async () => {
    const { entry, sandbox, client } = await setUp();
    const env = async () => JSON.parse(await callText(client, "s__env"));
    sandbox.configure({ servers: { s: { ...entry, envFile: "vars", env: { TOKEN: `\${file:token}` } } } });
    await eventually(() => reloads(sandbox)[0]).toBe(true);
    sandbox.write("vars", "COLOUR=red\n");
    sandbox.write("token", "first-token\n");
    await eventually(env).toMatchObject({ COLOUR: "red", TOKEN: "first-token" });
    sandbox.write("vars", "COLOUR=blue\n");
    await eventually(env).toMatchObject({ COLOUR: "blue" });
    sandbox.write("token", "second-token\n");
    await eventually(env).toMatchObject({ TOKEN: "second-token" });
  });
});

posixTest.each(transports)("SIGHUP reads the file again, and does not end the gateway (%s)", async (transport) => {
  const sandbox = new Sandbox({ servers: {} });
  const child = transport === "http" ? (await serveProcess(sandbox)).child : sandbox.spawn("stdio");
  if (transport === "stdio") {
    child.process.stdin.write('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
    await child.firstLine();
  }
  sandbox.configure("nonsense: true");
  await eventually(() => reloads(sandbox).length).toBeGreaterThan(0);
  const before = reloads(sandbox).length;
  child.process.kill("SIGHUP");
  await eventually(() => reloads(sandbox).length).toBeGreaterThan(before);
  expect(child.process.exitCode).toBeNull();
});
