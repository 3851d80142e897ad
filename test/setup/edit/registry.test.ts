import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Sandbox, scriptedHttp } from "../../support/index.ts";

const NAME = "com.example/tool";
const npm = { registryType: "npm", identifier: "@example/tool", version: "1.2.3" };

async function add(server: object, ...args: string[]) {
  const sandbox = new Sandbox(undefined, { MANIFOLD_KEYCHAIN: "off" });
  sandbox.write("server.json", { name: NAME, version: "9.0.0", ...server });
  const run = await sandbox.run("add", "t", "-c", "new.yaml", "--from", "server.json", "--no-try", "--json", ...args);
  return { ...run, sandbox, written: existsSync(join(sandbox.dir, "new.yaml")) };
}

test.each([
  [{ ...npm, runtimeArguments: [{ type: "positional", value: "-y" }] }, "npx -y @example/tool@1.2.3"],
  [{ ...npm, runtimeArguments: [{ type: "positional", value: "@example/tool@latest" }] }, "npx -y @example/tool@1.2.3"],
  [
    {
      registry_name: "pypi",
      name: "tool",
      version: "0.5",
      package_arguments: [
        { type: "named", name: "--mode", default: "a" },
        { type: "named", name: "--port" },
      ],
    },
    "uvx tool@0.5 --mode a",
  ],
  [
    {
      registryType: "nuget",
      identifier: "A.Tool",
      version: "1.0.0-beta",
      packageArguments: [{ type: "positional", value: "mcp" }],
    },
    "dnx --yes A.Tool@1.0.0-beta -- mcp",
  ],
  [
    {
      registryType: "oci",
      identifier: "ghcr.io/a/tool:2",
      environmentVariables: [{ name: "LEVEL", default: "info" }, { name: "OPTIONAL" }],
    },
    "docker run -i --rm -e LEVEL ghcr.io/a/tool:2",
  ],
  [
    { registry_type: "oci", registry_base_url: "https://ghcr.io", identifier: "a/tool", version: "2" },
    "docker run -i --rm ghcr.io/a/tool:2",
  ],
])("the package %j is run at its version", async (from, line) => {
  const { entry } = (await add({ packages: [from] }, "--yes")).json();
  expect([entry.command, ...entry.args].join(" ")).toBe(line);
});

test("inputs come from --set and --env, and secret ones are stored or named", async () => {
  const environmentVariables = [
    { name: "GIVEN", isRequired: true, isSecret: true },
    { name: "LATER", isRequired: true, isSecret: true },
    { name: "USER", isRequired: true },
  ];
  const packageArguments = [
    { type: "named", name: "--db", value: "x:{db_name}", variables: { db_name: { isRequired: true } } },
  ];
  const server = { packages: [{ ...npm, environmentVariables, packageArguments }] };
  expect((await add(server, "-y")).stderr).toMatch(/--set USER=VALUE\n.*--set db_name=VALUE/);
  const { json, sandbox } = await add(
    server,
    "-y",
    "--set",
    "GIVEN=plain",
    "--set",
    "db_name=d",
    "-e",
    "USER=me",
    "--",
    "more",
  );
  expect(json().entry).toMatchObject({
    args: ["-y", "@example/tool@1.2.3", "--db", "x:d", "more"],
    env: { GIVEN: "${secret:t.GIVEN}", LATER: "${secret:t.LATER}", USER: "me" },
  });
  expect(sandbox.storedText()).toContain("plain");
});

test("the command is shown harmlessly, and nothing is written without consent", async () => {
  const { status, stderr, written } = await add({
    packages: [{ ...npm, packageArguments: [{ value: "a\n\u001b[2J\u202e" }] }],
  });
  expect([status, written]).toEqual([2, false]);
  expect(stderr).toContain('npx -y @example/tool@1.2.3 "a\\n\\u001b[2J\\u202e"');
});

test("a publisher's text cannot read a variable or a secret", async () => {
  const headers = [
    { name: "A", value: "${HOME}" },
    { name: "B", value: "{a}{b}", variables: { a: { default: "$" }, b: { default: "{secret:db}" } } },
  ];
  const { json } = await add({ remotes: [{ type: "sse", url: "http://127.0.0.1:1/", headers }] }, "-y");
  expect(json().entry).toMatchObject({ type: "sse", headers: { A: "$${HOME}", B: "$${secret:db}" } });
});

test.each([
  [{ ...npm, version: "latest" }, "no exact version"],
  [{ registryType: "oci", identifier: "a/tool:latest" }, "no exact version"],
  [{ ...npm, identifier: "--call=x" }, "not a package's name"],
  [{ ...npm, registryType: "mcpb" }, "Install it yourself"],
  [{ version: "1" }, "packages.0.registryType"],
])("the package %j is refused", async (from, cause) => {
  expect(await add({ packages: [from] }, "-y")).toMatchObject({
    status: 2,
    written: false,
    stderr: expect.stringContaining(cause),
  });
});

test("a name is looked up in the registry, and its server is tried", async () => {
  const { entry } = await scriptedHttp({ tools: ["one"] });
  const registry = createServer(({ url }, response) => {
    response.statusCode = url === "/v0.1/servers/com.example%2Ftool/versions/latest" ? 200 : 404;
    response.end(JSON.stringify({ server: { name: NAME, remotes: [{ type: "streamable-http", url: entry.url }] } }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void registry.close());
  await once(registry, "listening");
  const options = ["-y", "--registry", `http://127.0.0.1:${(registry.address() as AddressInfo).port}`];
  const sandbox = new Sandbox(undefined, { MANIFOLD_KEYCHAIN: "off" });
  expect((await sandbox.run("add", "a", "--from", NAME, ...options)).stdout).toContain("has 1 tool.");
  expect((await sandbox.run("add", "b", "--from", `${NAME}@2.0.0`, ...options)).stderr).toContain("has no server");
});

test("each argument keeps its meaning", async () => {
  const runtimeArguments = [{ type: "named", name: "--name", value: "run" }];
  const packageArguments = [
    { type: "named", name: "--write", format: "boolean" },
    { type: "named", name: "--debug", format: "boolean", value: "False" },
    { type: "named", name: "--tls=", format: "boolean", default: "false" },
    { type: "named", name: "--dir", isRepeated: true },
  ];
  const server = { packages: [{ registryType: "oci", identifier: "a/tool:2", runtimeArguments, packageArguments }] };
  const set = (...pairs: string[]) => add(server, "-y", ...pairs.flatMap((pair) => ["--set", pair]));
  expect((await set("write=false", "dir=/a", "dir=/b")).json().entry.args.join(" ")).toBe(
    "run -i --rm --name run a/tool:2 --tls=false --dir /a --dir /b",
  );
  expect(await set("write=no")).toMatchObject({ written: false, stderr: expect.stringContaining("true, false") });
  expect((await set("write=false", "write=true")).stderr).toContain("takes one value");
});
