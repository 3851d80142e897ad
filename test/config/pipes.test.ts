import { execFileSync, spawn } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { withoutBlocking } from "../../src/config/pipes.ts";
import { loadConfig, loadStrictConfig } from "../../src/runtime/config.ts";
import { eventually, reconfigure, reloads, Sandbox, scripted, serve, toolNames } from "../support/index.ts";

function pipeIn({ dir }: Sandbox, name: string, text?: string) {
  const path = join(dir, name);
  execFileSync("mkfifo", [path]);
  if (text === undefined) return path;
  const writer = spawn("sh", ["-c", 'printf %s "$1" > "$0"', path, text], { stdio: "ignore" });
  onTestFinished(() => void writer.kill());
  return path;
}

describe.skipIf(process.platform === "win32")("a file that is a pipe", () => {
  test("is an error if nothing writes to it", () => {
    const sandbox = new Sandbox({ servers: { s: { command: "x", envFile: "pipe", args: ["${file:pipe}"] } } });
    pipeIn(sandbox, "pipe");
    expect(() => loadStrictConfig(sandbox.env.MANIFOLD_CONFIG)).toThrow("is a pipe that nothing opened for writing");
  });

  test("lets the event loop run while a reload waits for it", async () => {
    const sandbox = new Sandbox({ envFile: "pipe", servers: { s: { command: "${NAME}" } } });
    const path = pipeIn(sandbox, "pipe");
    const loading = withoutBlocking(() => loadConfig(sandbox.env.MANIFOLD_CONFIG), new AbortController().signal);
    // This could not run if the load were waiting.
    execFileSync("sh", ["-c", 'echo NAME=piped > "$0"', path], { timeout: 10_000 });
    expect((await loading).servers[0].launch).toMatchObject({ command: "piped" });
  });

  test("is read once, at the start or at a reload, and serves later reloads too", async () => {
    const { entry } = scripted({ tools: ["a", "b", "c"] });
    const allowing = (...allowTools: string[]) => ({ envFile: "env", servers: { s: { ...entry, allowTools } } });
    const sandbox = new Sandbox(allowing("${FIRST}"));
    pipeIn(sandbox, "env", "FIRST=a");
    pipeIn(sandbox, "second", "b");
    const client = await (await serve(sandbox)).connect();
    expect(await toolNames(client)).toEqual(["s__a"]);
    await reconfigure(sandbox, allowing("${file:second}"));
    await reconfigure(sandbox, allowing("${FIRST}", "${file:second}", "c"));
    await eventually(() => toolNames(client)).toEqual(["s__a", "s__b", "s__c"]);
    expect(reloads(sandbox)).not.toContain(false);
  });

  test("may be the config itself, from a shell", () => {
    const { command, args, env } = new Sandbox().entry("check", "-c");
    const script = `"$@" <(echo 'servers: { s: { command: x } }')`;
    expect(String(execFileSync("bash", ["-c", script, "bash", command, ...args], { env }))).toContain("is valid");
  });

  test("is refused as a plug-in, and so is a device without end", async () => {
    const sandbox = new Sandbox({ servers: {}, plugins: ["./guard.mjs"] });
    pipeIn(sandbox, "guard.mjs");
    expect((await sandbox.run("check")).stderr).toContain("not an ordinary file");
    sandbox.configure({ servers: {}, envFile: "/dev/zero" });
    expect((await sandbox.run("check")).stderr).toContain("over 16 MiB");
  });
});
