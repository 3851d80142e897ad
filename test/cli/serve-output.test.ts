import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Child, Sandbox } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";

const CREDENTIAL = /mf_[\w-]{43}|#code=/;

posixTest.each([
  ["serve", {}],
  ["serve --json", {}],
  ["demo", {}],
  ["demo --json", {}],
  ["serve", { audit: { stdout: true } }],
])("%s prints no credential to a pipe, and says where the tokens are (%j)", async (command, settings) => {
  const sandbox = new Sandbox({ servers: {}, ...settings });
  const child = sandbox.spawn(...command.split(" "), "--port", "0");
  await expect
    .poll(() => child.stdout + child.stderr, { timeout: 20_000 })
    .toContain(join(sandbox.stateDir, "tokens.json"));
  await child.stop();
  expect(child.stdout + child.stderr).not.toMatch(CREDENTIAL);
});

test("a script gets the tokens from the file that --json names, or by asking for them", async () => {
  const child = new Sandbox({ servers: {} }).spawn("serve", "--port", "0", "--json", "--show-secrets");
  const { token, adminToken, dashboard, tokensFile } = JSON.parse(await child.firstLine());
  expect(JSON.parse(readFileSync(tokensFile, "utf8"))).toMatchObject({ client: token, admin: adminToken });
  expect(dashboard).toContain("#code=");
});

test.runIf(process.platform === "linux").each([
  [{}, true],
  [{ MANIFOLD_HIDE_SECRETS: "1" }, false],
])("at a terminal, with %j, credentials are printed: %s", async (env, printed) => {
  const { command, args, ...rest } = new Sandbox({ servers: {} }, env).entry("serve", "--port", "0");
  const line = `exec "${command}" "${args.join('" "')}"`;
  const terminal = new Child({ ...rest, command: "script", args: ["-qc", line, "/dev/null"] });
  await terminal.until(() => /dashboard --links/.exec(terminal.stdout)?.[0]);
  expect(CREDENTIAL.test(terminal.stdout)).toBe(printed);
  terminal.stdin.write("\x03");
  await terminal.exited;
});

test("the dashboard command prints its link to a pipe only with --json", async () => {
  expect(await new Sandbox().run("dashboard")).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("--json"),
  });
});
