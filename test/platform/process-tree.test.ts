import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { endTree, spawnTree } from "../../src/platform/process-tree.ts";
import { Reaper } from "../../src/platform/reaper.ts";
import { membersOf } from "../../src/platform/windows-processes.ts";
import { Child, defer, RawStdioClient, Sandbox, scriptedProcess } from "../support/index.ts";
import { POSIX, posixDescribe } from "../support/posix.ts";
import { eventually, isRunning } from "../support/processes.ts";

const IDLE = "setTimeout(() => {}, 60_000)";

test.each([
  ["is killed", (child: Child) => child.process.kill("SIGKILL")],
  ["stops", (child: Child) => child.stdin.end()],
])("a server's own child ends when the gateway %s", async (_, stop) => {
  const sandbox = new Sandbox();
  // On Windows, a child that is not detached would end with the server's job object.
  const preload = sandbox.write(
    "helper.cjs",
    `const helper = require("node:child_process").spawn(process.execPath, ["-e", "${IDLE}"], { detached: ${!POSIX}, stdio: "ignore" });
     helper.unref();
     require("node:fs").writeFileSync(__dirname + "/pid", String(helper.pid));`,
  );
  const { command, args } = scriptedProcess({ tools: ["work"] }).entry;
  sandbox.configure({ servers: { a: { command, args: ["--require", preload, ...args] } } });
  const child = sandbox.spawn("stdio");
  await (await new RawStdioClient(child).initialize()).request("tools/call", { name: "a__work" });
  const pid = Number(readFileSync(join(sandbox.dir, "pid"), "utf8"));
  expect(isRunning(pid)).toBe(true);
  stop(child);
  await eventually(() => isRunning(pid)).toBe(false);
});

test("on Windows, a tree's members are told from the children of another process that has had its id", () => {
  const processes = [
    { pid: 2, parent: 1, created: 1500 },
    { pid: 3, parent: 2, created: 9000 },
    { pid: 4, parent: 3, created: 9000 },
    // Children of earlier owners of the ids 1 and 2.
    { pid: 5, parent: 1, created: 500 },
    { pid: 6, parent: 2, created: 1200 },
    // A later owner of the id 1, and its child.
    { pid: 1, parent: 9, created: 2500 },
    { pid: 7, parent: 1, created: 2600 },
    { pid: 8, parent: 9, created: 1500 },
  ];
  expect(membersOf({ pid: 1, from: 1000, until: 2000 }, processes)).toEqual([2, 3, 4]);
});

test.skipIf(POSIX)("a .cmd launcher's arguments arrive as they are", async () => {
  const sandbox = new Sandbox();
  const script = sandbox.write("Program Files/print.cjs", "console.log(JSON.stringify(process.argv.slice(2)))");
  sandbox.write("Program Files/print.cmd", `@"${process.execPath}" "${script}" %*`);
  const args = ["C:\\My Files", "a&b", "%PATH%"];
  const child = spawnTree({ command: "print", args, cwd: sandbox.dir }, { Path: join(sandbox.dir, "Program Files") });
  expect(JSON.parse((await child.stdout.toArray()).join(""))).toEqual(args);
});

posixDescribe("on Windows, with shell scripts in the place of its programs,", () => {
  function windows(programs: Record<string, string>) {
    const sandbox = new Sandbox();
    for (const [path, script] of Object.entries(programs))
      chmodSync(sandbox.write(`Windows/System32/${path}`, `#!/bin/sh\n${script}`), 0o755);
    vi.stubEnv("SystemRoot", join(sandbox.dir, "Windows"));
    defer(() => vi.unstubAllEnvs());
    return sandbox;
  }

  function sleeper() {
    const child = spawn("sleep", ["60"]);
    defer(() => child.kill());
    return child;
  }

  test("a .cmd launcher on PATH, not the working folder's, goes to the system's cmd.exe with its arguments quoted", () => {
    const sandbox = windows({ "cmd.exe": 'printf "%s\\n" "$@"' });
    for (const path of ["Program Files/npx.cmd", "npx.cmd"]) sandbox.write(path, "@echo off");
    const launch = { command: "npx", args: ["C:\\My Files", "a&b"], cwd: sandbox.dir };
    const env = { Path: join(sandbox.dir, "Program Files"), PATHEXT: ".cmd" };
    // cross-spawn reads the platform as it loads.
    const script = `
      Object.defineProperty(process, "platform", { value: "win32" });
      const { spawnTree } = await import("./src/platform/process-tree.ts");
      spawnTree(${JSON.stringify(launch)}, ${JSON.stringify(env)}).stdout.pipe(process.stdout);`;
    const { stdout, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" });
    expect(stdout, stderr).toContain(`/c\n""${env.Path}/npx.cmd" "C:\\My Files" "a&b""`);
  });

  test.each([
    ["the system's taskkill ends a tree", '[ "$1 $3 $4" = "/pid /t /f" ] && kill "$2"', "SIGTERM"],
    ["a server is ended even if taskkill is refused", "exit 1", "SIGKILL"],
  ])("%s", async (_, taskkill, signal) => {
    windows({ "taskkill.exe": taskkill });
    const child = sleeper();
    await Promise.all([endTree(child, "win32"), once(child, "exit")]);
    expect(child.signalCode).toBe(signal);
  });

  test("the reaper ends what a server has left behind, and all trees once the gateway is gone", async () => {
    const [left, running, stranger] = [sleeper(), sleeper(), sleeper()];
    // Ids that no process here can have, for servers that have gone.
    const [first, second] = [2 ** 30, 2 ** 30 + 1];
    const rows = [
      `${left.pid} ${first} 2026-01-01T00:00:01.1234567Z`,
      `${running.pid} ${second} 2026-01-01T00:00:01.1234567Z`,
      `${stranger.pid} ${second} 2025-01-01T00:00:00.0000000Z`,
    ];
    windows({ "WindowsPowerShell/v1.0/powershell.exe": `printf '${rows.join("\\r\\n")}\\r\\n'` });
    const reaper = new Reaper("win32");
    defer(() => reaper[Symbol.asyncDispose]());
    for (const pid of [first, second]) reaper.add(pid, Date.parse("2026-01-01T00:00:00Z"));
    reaper.delete(first);
    await once(left, "exit");
    expect(isRunning(running.pid)).toBe(true);
    await Promise.all([reaper[Symbol.asyncDispose](), once(running, "exit")]);
    expect(isRunning(stranger.pid)).toBe(true);
  });

  test("a killed gateway's reaper finds a server's child", async () => {
    const sandbox = windows({ "WindowsPowerShell/v1.0/powershell.exe": '/bin/cat "$SystemRoot/processes"' });
    const server = scriptedProcess({ tools: ["work"] });
    const preload = sandbox.write("windows.cjs", 'Object.defineProperty(process, "platform", { value: "win32" });');
    // cross-spawn starts only an .exe without cmd.exe.
    const command = join(sandbox.dir, "node.exe");
    symlinkSync(process.execPath, command);
    sandbox.configure({ servers: { a: { ...server.entry, command } } });
    const { args, env, ...launch } = sandbox.entry("stdio");
    const SystemRoot = join(sandbox.dir, "Windows");
    const gateway = new Child({ ...launch, args: ["--require", preload, ...args], env: { ...env, SystemRoot } });
    await (await new RawStdioClient(gateway).initialize()).request("tools/call", { name: "a__work" });
    const left = sleeper();
    sandbox.write(
      "Windows/processes",
      `${left.pid} ${server.received("tools/call")[0].pid} ${new Date().toISOString()}`,
    );
    gateway.process.kill("SIGKILL");
    expect(await once(left, "exit")).toEqual([null, "SIGKILL"]);
  });
});
