// Follows a page of the manual from top to bottom, as its reader would, in a temporary folder and home.
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect } from "vitest";
import { parse, stringify } from "yaml";
import { Child, Sandbox } from "../support/index.ts";

export interface Following {
  sandbox?: Sandbox;
  /** Stand-ins for what a test cannot have, such as a hosted server: each key in the page becomes its value. */
  replace?: Record<string, string | (() => string)>;
  /** What the reader does outside the shell, after each command that holds the key. Each must be reached. */
  after?: Record<string, (command: Child) => unknown>;
}

const FENCE = /^```(\w+) ?(.*)\n((?:.*\n)*?)```$/gm;

function merged(old: unknown, added: unknown): unknown {
  const isMapping = (value: unknown): value is Record<string, unknown> => value?.constructor === Object;
  if (!isMapping(old) || !isMapping(added)) return added;
  return { ...old, ...Object.fromEntries(Object.entries(added).map(([key, value]) => [key, merged(old[key], value)])) };
}

/**
 * A block that names a file, as in "```yaml gateway.yaml", is saved under that name, and a config is then checked. Each
 * line of an `sh` block must succeed, unless it ends in `# exits 1` or `# keeps running`. Each line of a "```text output"
 * block must be in the last command's output, with `…` for any text. A page may have no other kind of block.
 * The settings of a "```yaml gateway.yaml (add)" block are merged into those that the file has.
 */
export async function follow(page: string, { sandbox = new Sandbox(), replace = {}, after = {} }: Following = {}) {
  const { command, args } = sandbox.entry();
  const launcher = sandbox.write("bin/manifold", `#!/bin/sh\nexec "${command}" "${args[0]}" "$@"\n`);
  chmodSync(launcher, 0o755);
  sandbox.env.PATH = dirname(launcher) + delimiter + sandbox.env.PATH;
  const standingIn = (text: string) =>
    Object.entries(replace).reduce(
      (all, [written, value]) => all.replaceAll(written, () => (typeof value === "string" ? value : value())),
      text,
    );
  const unreached = new Set(Object.keys(after));
  let last: Child | undefined;

  async function run(line: string) {
    const [, name, value] = /^export (\w+)=(.*)/.exec(line) ?? [];
    const keepsRunning = line.endsWith("# keeps running");
    const script = standingIn(name ? `printf %s ${value}` : keepsRunning ? `exec ${line}` : line);
    const child = new Child({ ...sandbox.entry(), command: "/bin/sh", args: ["-c", script] });
    last = child;
    if (!keepsRunning) {
      child.stdin.end();
      const expected = Number(/# exits (\d)/.exec(line)?.[1] ?? 0);
      expect(await child.exited, `${line}\n${child.stdout}${child.stderr}`).toBe(expected);
    }
    if (name) sandbox.env[name] = child.stdout;
    for (const [part, act] of Object.entries(after)) {
      if (!line.includes(part)) continue;
      unreached.delete(part);
      await act(child);
    }
  }

  const text = readFileSync(new URL(`../../${page}`, import.meta.url), "utf8");
  for (const [, language, name, body] of text.matchAll(FENCE)) {
    const lines = body.split("\n").filter((line) => line.trim());
    if (language === "sh") for (const line of lines) await run(line);
    else if (name === "output") {
      for (const line of lines) {
        const pattern = standingIn(line).trim().split("…").map(RegExp.escape).join(".*");
        await expect
          .poll(() => `${last?.stdout}${last?.stderr}`)
          .toMatch(new RegExp(pattern.replace(/(\\x20)+/g, " +")));
      }
    } else {
      expect(name, `A ${language} block of ${page} names no file`).not.toBe("");
      const file = name.replace(" (add)", "");
      const saved = () => parse(readFileSync(join(sandbox.dir, file), "utf8"));
      const content = file === name ? standingIn(body) : stringify(merged(saved(), parse(standingIn(body))));
      const path = sandbox.write(file, content);
      if (language !== "yaml" || !/^(servers|mcpServers):/m.test(content)) continue;
      const checked = await sandbox.run("check", "-c", path);
      expect(checked.status, checked.stdout + checked.stderr).toBe(0);
    }
  }
  expect(unreached).toEqual(new Set());
  return sandbox;
}
