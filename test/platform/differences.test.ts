import { existsSync, globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { hasWindowsPaths, ignoresCase, withoutFirmlink } from "../../src/platform/file-names.ts";
import { stateFolderOf } from "../../src/platform/folders.ts";
import { describeProcess } from "../../src/platform/process-info.ts";
import { browserOpener, programFor } from "../../src/platform/programs.ts";
import { redirectedByNohup, signalsOf } from "../../src/platform/signals.ts";
import { removeSocket, socketPath } from "../../src/platform/sockets.ts";
import { defer, Sandbox, temporaryFolder } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";

const SYSTEMS = ["linux", "darwin", "win32"] as const;
const onEach = <T>(ask: (platform: NodeJS.Platform) => T) => SYSTEMS.map((platform) => ask(platform));

test("only src/platform asks which system this is, and src/setup/clients, for where clients keep their files", () => {
  const cwd = join(import.meta.dirname, "../../src");
  const asking = globSync("**/*.ts", { cwd }).filter((file) =>
    readFileSync(join(cwd, file), "utf8").includes("process.platform"),
  );
  expect(asking.filter((file) => !/^(platform|setup.clients)\b/.test(file))).toEqual([]);
});

test("state is kept in a folder that cleaners leave alone", () => {
  expect(onEach((platform) => stateFolderOf({ data: "data", log: "log" }, platform))).toEqual(["log", "data", "data"]);
});

test("SIGHUP asks for a reload, except on Windows, where it means that the console has closed", () => {
  expect(onEach((platform) => signalsOf(platform).reload)).toEqual([["SIGHUP"], ["SIGHUP"], []]);
  expect(onEach((platform) => signalsOf(platform).stop.includes("SIGHUP"))).toEqual([false, false, true]);
  expect(signalsOf("win32").stop).toContain("SIGBREAK");
});

test("nohup leaves stdin on the terminal, except on Linux", () => {
  expect(onEach((platform) => redirectedByNohup(platform).includes(0))).toEqual([true, false, false]);
});

test("the case of a file's name counts on Linux, and only Windows has drives", () => {
  expect(onEach(ignoresCase)).toEqual([false, true, true]);
  expect(onEach(hasWindowsPaths)).toEqual([false, false, true]);
});

posixTest("on macOS, a folder that is reached through the data volume gets its usual path", () => {
  const [volume, linked, other] = [temporaryFolder(), temporaryFolder(), temporaryFolder()];
  mkdirSync(volume + other, { recursive: true });
  symlinkSync(linked, volume + linked);
  expect(withoutFirmlink(volume + linked, "darwin", volume)).toBe(linked);
  expect(withoutFirmlink(volume + other, "darwin", volume)).toBe(volume + other);
  expect(withoutFirmlink(volume + linked, "linux", volume)).toBe(volume + linked);
});

test("on Windows, the control socket is a named pipe, and no file is removed for it", async () => {
  expect(await socketPath("C:\\state", "a1", "win32")).toBe("\\\\.\\pipe\\manifold-a1");
  const file = new Sandbox().write("a1.sock", "");
  removeSocket(file, "a1", "win32");
  expect(existsSync(file)).toBe(true);
});

posixTest("a socket whose path would be too long for macOS gets a folder in /tmp, which goes with it", async () => {
  expect(await socketPath("/state", "a1", "darwin")).toBe("/state/a1.sock");
  const path = await socketPath(`/${"é".repeat(50)}`, "a1", "darwin");
  expect(path).toMatch(/^\/tmp\/manifold-a1-\w+\/control\.sock$/);
  writeFileSync(path, "");
  removeSocket(path, "a1", "darwin");
  expect(existsSync(dirname(path))).toBe(false);
});

test("on Windows, the browser is opened by the system's own Explorer", () => {
  const root = temporaryFolder();
  vi.stubEnv("SystemRoot", root);
  defer(() => vi.unstubAllEnvs());
  expect(onEach(browserOpener)).toEqual(["xdg-open", "/usr/bin/open", join(root, "explorer.exe")]);
});

test("on Windows, a bare command is looked up on PATH, by PATHEXT", () => {
  const sandbox = new Sandbox();
  const [, npx, tool] = ["bin/npx", "bin/npx.CMD", "more/tool.v2.EXE"].map((name) => sandbox.write(name, ""));
  const env = { Path: `.;"${dirname(npx)}";;${dirname(tool)}` };
  const commands = ["npx", "npx.CMD", "tool.v2", "missing", "bin\\npx"];
  const found = commands.map((command) => programFor(command, env, "win32"));
  expect(found).toEqual([npx, npx, tool, "missing", "bin\\npx"]);
  expect(programFor("npx", { ...env, PathExt: ".EXE" }, "win32")).toBe("npx");
  expect(programFor("npx", env, "linux")).toBe("npx");
});

posixTest("a process's parent is asked of ps, except on Windows", async () => {
  expect(await describeProcess(process.pid, "darwin")).toMatchObject({ parent: process.ppid });
  expect(await describeProcess(process.pid, "win32")).toBeUndefined();
});
