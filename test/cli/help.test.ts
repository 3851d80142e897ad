import { afterEach, expect, test, vi } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { table } from "../../src/cli/output.ts";
import { fit, hasColour, widthOf } from "../../src/cli/terminal.ts";
import { Sandbox, serveProcess, toolNames } from "../support/index.ts";

afterEach(() => vi.unstubAllEnvs());

test("every command has examples, takes -c and, unless it is stdio, --json", async () => {
  const sandbox = new Sandbox();
  const seen: string[] = [];
  async function visit(...path: string[]) {
    const { status, stdout } = await sandbox.run(...path, "--help");
    expect(status).toBe(0);
    if (path.length > 0) expect(stdout).toContain(`Examples:\n  manifold ${path.join(" ")}`);
    const children = [...stdout.split("\nExamples:")[0].matchAll(/^ {2}(?!help|manifold)([a-z]+)/gm)].map(
      ([, name]) => name,
    );
    for (const child of children) await visit(...path, child);
    if (children.length > 0) return;
    seen.push(path.join(" "));
    expect(stdout).toContain("-c, --config");
    if (path[0] !== "stdio") expect(stdout).toContain("--json");
  }
  await visit();
  expect(seen).toEqual(expect.arrayContaining(["doctor", "audit tail", "approvals deny"]));
}, 120_000);

test("the help is grouped, and has no colour in a pipe", async () => {
  const { stdout } = await new Sandbox(undefined, { FORCE_COLOR: "1" }).run("help");
  expect(stdout).toMatch(/^Serve:\n {2}stdio.*^Set up:.*^Operate:/ms);
  expect(stdout).not.toContain("\u001b");
});

test("--version prints the package's version", async () => {
  expect(await new Sandbox().run("--version")).toMatchObject({ status: 0, stdout: `${manifest.version}\n` });
});

test("a mistyped command gets a suggestion", async () => {
  expect(await new Sandbox().run("docter")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("Did you mean doctor?"),
  });
});

test.each([
  ["tools -c missing.yaml", 2, "missing.yaml"],
  ["tools --shiny", 2, "--shiny"],
  ["call", 2, "name"],
  ["approvals approve x", 1, "No gateway"],
])("--json prints the error of `%s` as JSON", async (line, code, cause) => {
  const { status, json } = await new Sandbox().run(...line.split(" "), "--json");
  expect([status, json()]).toMatchObject([code, { ok: false, error: { message: expect.stringContaining(cause) } }]);
});

test("demo takes all but the servers from a config that is named", async () => {
  const sandbox = new Sandbox({
    servers: { mine: { command: "no-such-program" } },
    policy: { rules: [{ name: "r", effect: "deny", tools: ["*/query_user"] }] },
  });
  const client = await (await serveProcess(sandbox, ["demo", "-c", "gateway.yaml"])).connect();
  await expect.poll(() => toolNames(client)).toEqual(["tutorial__getChapterSummary"]);
});

test("colour needs a terminal, and NO_COLOR turns it off", () => {
  vi.stubEnv("TERM", "xterm").stubEnv("NO_COLOR", "");
  expect([hasColour({ isTTY: true }), hasColour({})]).toEqual([true, false]);
  vi.stubEnv("NO_COLOR", "1");
  expect(hasColour({ isTTY: true })).toBe(false);
});

test("tables line up, and are cut, by the columns that characters take", () => {
  expect(["abc", "日本語", "e\u0301", "👩‍💻", "한"].map(widthOf)).toEqual([3, 6, 1, 2, 2]);
  expect(table(["日本", "a"].map((name) => [name, "x"]))).toBe("日本  x\na     x");
  expect([4, 5, 6].map((columns) => fit("日本語", columns))).toEqual(["日…", "日本…", "日本語"]);
});
