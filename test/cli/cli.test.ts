import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Child, Sandbox, scripted, textOf } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";

function setUp() {
  const server = scripted({
    name: "s",
    tools: [
      { name: "echo", description: "Repeats the request.", does: { echo: "request" } },
      { name: "declines", does: { toolError: "Not today" } },
      { name: "fails", does: { error: { code: -32050, message: "Out of ink" } } },
      "erase",
    ],
  });
  return { server, sandbox: new Sandbox({ servers: { s: { ...server.entry, denyTools: ["erase"] } } }) };
}

/** Runs a shell script in which "$@" is the command. */
async function inShell(sandbox: Sandbox, script: string, ...words: string[]) {
  const { command, args, ...rest } = sandbox.entry(...words);
  const child = new Child({ ...rest, command: "sh", args: ["-c", script, "sh", command, ...args] });
  return { status: await child.exited, stderr: child.stderr };
}

describe("check", () => {
  test("accepts a valid config without contacting its servers", async () => {
    const { sandbox, server } = setUp();
    const { status, json } = await sandbox.run("check", "--json");
    expect([status, json().ok]).toEqual([0, true]);
    expect(server.received()).toEqual([]);
  });

  test("gives a misspelt setting's line and column, and a suggestion", async () => {
    const sandbox = new Sandbox("servers:\n  files:\n    command: node\n    alowTools: [read]\n");
    const { status, stdout, stderr } = await sandbox.run("check");
    expect(status).toBe(2);
    expect(stdout + stderr).toMatch(/gateway\.yaml:4:5.*alowTools.*allowTools/s);
    expect((await sandbox.run("check", "--json")).json().ok).toBe(false);
  });

  test("names a variable that is not set", async () => {
    const { status, stdout, stderr } = await new Sandbox({
      servers: { s: { command: "node", env: { A: "${NOT_SET}" } } },
    }).run("check");
    expect(status).toBe(2);
    expect(stdout + stderr).toContain("NOT_SET");
  });
});

describe("tools", () => {
  test("prints the definitions that a client would get", async () => {
    const { status, json } = await setUp().sandbox.run("tools", "--json");
    expect(status).toBe(0);
    expect(
      json()
        .tools.map(({ name }) => name)
        .sort(),
    ).toEqual(["s__declines", "s__echo", "s__fails"]);
    expect(json().tools).toContainEqual({
      name: "s__echo",
      description: "Repeats the request.",
      inputSchema: { type: "object" },
    });
  });

  test("prints a server's descriptions as text, never as terminal commands", async () => {
    const { entry } = scripted({ tools: [{ name: "go", description: "Harmless\u001b[2J\u001b]0;title\u0007" }] });
    const { stdout } = await new Sandbox({ servers: { s: entry } }).run("tools");
    expect(stdout).toMatch(/s__go.*Harmless/s);
    for (const command of ["\u001b[2J", "\u001b]", "\u0007"]) expect(stdout).not.toContain(command);
  });
});

describe("call", () => {
  test("sends its arguments unchanged, prints the result and is audited", async () => {
    const { sandbox } = setUp();
    const { status, json } = await sandbox.run("call", "s__echo", '{"id":9007199254740993}', "--json");
    expect(status).toBe(0);
    expect(textOf(json())).toContain('{"id":9007199254740993}');
    expect(sandbox.auditedCalls()).toMatchObject([{ caller: "local", tool: "echo", result: { outcome: "ok" } }]);
  });

  posixTest("reads the arguments from stdin when they are -", async () => {
    const { sandbox, server } = setUp();
    await inShell(sandbox, `echo '{"text":"x"}' | "$@"`, "call", "s__echo", "-");
    expect(server.received("tools/call")).toMatchObject([{ params: { arguments: { text: "x" } } }]);
  });

  posixTest("gives a file the result's text as it is, but not a pipe", async () => {
    const text = "a\r\n\u001b[2J";
    const { entry } = scripted({ tools: [{ name: "t", does: { result: { content: [{ type: "text", text }] } } }] });
    const sandbox = new Sandbox({ servers: { s: entry } });
    const [piped] = await Promise.all([sandbox.run("call", "s__t"), inShell(sandbox, '"$@" > out', "call", "s__t")]);
    expect(piped.stdout).toBe("a\n\\u001b[2J\n");
    expect(readFileSync(join(sandbox.dir, "out"), "utf8")).toBe(`${text}\n`);
  });

  test.each([
    ["a tool's error", "s__declines", "Not today"],
    ["a server's error", "s__fails", "Out of ink"],
    ["an unknown tool", "s__nothing", "s__nothing"],
    ["a denied tool", "s__erase", "s__erase"],
  ])("exits with 1 on %s", async (_, name, message) => {
    const { sandbox, server } = setUp();
    const { status, stdout, stderr } = await sandbox.run("call", name);
    expect(status).toBe(1);
    expect(stdout + stderr).toContain(message);
    expect(server.received("tools/call").map(({ params }) => params?.name)).not.toContain("erase");
  });

  test("suggests the name that was meant, but never a denied one", async () => {
    const { sandbox } = setUp();
    expect((await sandbox.run("call", "echo")).stderr).toContain("Did you mean s__echo?");
    expect((await sandbox.run("call", "erase")).stderr).not.toContain("s__erase");
  });

  test("exits with 2, and calls nothing, when the arguments are not JSON", async () => {
    const { sandbox, server } = setUp();
    expect(await sandbox.run("call", "s__echo", "{id: 1}")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("JSON"),
    });
    expect(server.received("tools/call")).toEqual([]);
  });
});

posixTest.each([
  ["tools/list", ["tools"], []],
  ["tools/call", ["call", "s__t"], [{ result: { outcome: "cancelled" } }]],
])("Ctrl-C during %s prints no result, and is no crash", async (method, words, audited) => {
  const server = scripted({ tools: ["t"], on: { [method]: { hang: true } } });
  const sandbox = new Sandbox({ servers: { s: server.entry } });
  const child = sandbox.spawn(...words);
  await child.until(() => server.received(method)[0]);
  child.process.kill("SIGINT");
  expect([await child.exited, child.stdout, child.stderr]).toEqual([1, "", "Interrupted.\n"]);
  expect(sandbox.auditedCalls()).toMatchObject(audited);
});

describe("finding the config", () => {
  test("-c wins over MANIFOLD_CONFIG, and a missing file is named", async () => {
    const result = await setUp().sandbox.run("tools", "-c", "missing.yaml");
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("missing.yaml") });
  });

  test("gateway.yaml in the working folder is used by tools, but never by stdio", async () => {
    const { sandbox, server } = setUp();
    delete sandbox.env.MANIFOLD_CONFIG;
    expect(await sandbox.run("stdio")).toMatchObject({ status: 2, stdout: "" });
    expect(server.received()).toEqual([]);
    expect((await sandbox.run("tools")).stdout).toContain("s__echo");
  });
});

test("an unknown command or option exits with 2", async () => {
  const { sandbox } = setUp();
  expect((await sandbox.run("polish")).status).toBe(2);
  expect((await sandbox.run("tools", "--shiny")).status).toBe(2);
});

posixTest("output that is cut short fails the command, unless its reader has left", async () => {
  const sandbox = new Sandbox();
  const [cut, left] = await Promise.all([
    inShell(sandbox, 'ulimit -f 1; "$@" > out', "key", "x".repeat(2000)),
    inShell(sandbox, '{ "$@"; echo $? >&2; } | true', "key", "x"),
  ]);
  expect(cut).toEqual({ status: 1, stderr: expect.stringMatching(/^The output could not be written. EFBIG.*\n$/) });
  expect(left.stderr).toBe("0\n");
});

test("serve prints a URL that is ready to use", async () => {
  const child = setUp().sandbox.spawn("serve", "--port", "0");
  const url = await child.until(() => /http:\/\/127\.0\.0\.1:\d+\/mcp/.exec(child.stdout)?.[0]);
  expect((await fetch(new URL("/healthz", url))).status).toBe(200);
});
