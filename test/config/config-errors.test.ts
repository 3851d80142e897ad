import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ConfigError } from "../../src/config/error.ts";
import { parseConfig } from "../../src/runtime/config.ts";

function refusal(text, path = "gateway.yaml") {
  try {
    parseConfig(text, path, { EMPTY: "" });
  } catch (error) {
    if (error instanceof ConfigError) return error;
    throw error;
  }
  throw new Error("The config was accepted");
}
const local = (line) => `servers:\n  a:\n    command: x\n    ${line}\n`;
const remote = (line) => `servers:\n  a:\n    url: https://h/\n    ${line}\n`;
const top = (line) => `servers: {}\n${line}\n`;

test("every problem is listed in file order, with its place and a suggestion", () => {
  const error = refusal(`${local("alow: [x]")}  b:\n    url: \${HOST}\nhttp: { port: web }`);
  expect(error.message.split("\n")).toEqual([
    'gateway.yaml:4:5  servers.a.alow is not a setting. Did you mean "allowTools"?',
    "gateway.yaml:6:5  The variable HOST is not set. Set it, or give a default: ${HOST:-value}.",
    "gateway.yaml:7:9  http.port must be a whole number from 0 to 65535.",
  ]);
  expect(error.problems[0]).toMatchObject({ line: 4, column: 5 });
});

test.each([
  ["", "lists no servers"],
  ["servers:", "servers has no value"],
  ["servers: [a]", "servers must be a mapping"],
  ["servers: { a: }", "servers.a has no value"],
  ["servers: { a: {} }", "needs a command to run or a url"],
  ["servers: { __proto__: { command: x } }", "__proto__ cannot be a key"],
  ["servers: { a: { url: localhost:80 } }", "starts with http://"],
  ["servers:\n\ta: {}", "tabs"],
  ["servers:\n\u00A0\u00A0a: {}", "special spaces"],
  ["servers: { a: { command: x } }\nmcpServers: { a: { command: x } }", "a is written twice"],
  [local("command: y"), ":4:5  command is written twice"],
  [local("url: https://h/"), "both command and url"],
  [local("allowTools:"), "Write [] for an empty list"],
  [local("allowTools: null"), "has no value"],
  [local("allowTools: read"), "must be a list"],
  [local("allowTools: [*_file]"), "must be in quotes"],
  [local("cwd: null"), "has no value"],
  [local("description: !x"), "YAML tag"],
  [local("description: ! x"), "YAML tag"],
  [local("description: !!str x"), "YAML tag"],
  [local("timeout: 30"), "a number and a unit"],
  [local("timeout: 0s"), "at least 1ms"],
  [local("timeout: 25d"), "longer than a timer"],
  [local("start: lazzy"), 'Did you mean "lazy"?'],
  [local("required: yes"), "true or false"],
  [local("disabled: yes"), "true or false"],
  [local("prefix: a.b"), "may hold only"],
  [local("roots: [a, []]"), "roots[1] must be text"],
  [local("tools: { t: { nmae: x } }"), 'Did you mean "name"?'],
  [local("headers: { A: b }"), "only to a server with a url"],
  [local("envFile: absent.env"), "absent.env does not exist"],
  [local("env: { A: }"), "env.A has no value"],
  [local("args: [${A}]"), "put quotes around"],
  [local('args: ["${A"]'), 'write "$${"'],
  [local('args: ["${A:-${B}}"]'), 'write "$${"'],
  [local('args: ["${toString}"]'), "toString is not set"],
  [local('args: ["${input:key}"]'), "cannot prompt"],
  [remote("headers: { A: b, a: c }"), "written twice"],
  [remote("headers: { Content-Length: 1 }"), "set by the gateway"],
  [remote("env: { A: b }"), "only to a server with a command"],
  [top("---\nservers: {}"), "second YAML document"],
  [top("x-a: &a [*a]"), "anchor above it"],
  [top("defaults: { env: {} }"), "defaults.env is not a setting"],
  [top("limits: { requestSize: 16 }"), "a number and a unit"],
  [top("http: { allowedOrigins: [https://h/path] }"), "one origin"],
  [
    top(String.raw`policy: { redactResults: [{ pattern: "\bEMP-[0-9]+\b" }] }`),
    "pattern has a \\b that is read as a backspace",
  ],
  [top("auth:"), 'must be "none"'],
  [top("auth: { kyes: [] }"), 'Did you mean "keys"?'],
  [top("auth: { admins: [alice] }"), "admins[0] must be"],
  [top("auth: { keys: ci }"), "keys must be a list"],
  [top("auth: { keys: [{ key: k }] }"), "name is missing"],
  [top("auth: { keys: [{ name: a }] }"), "either key or sha256"],
  [top('auth: { keys: [{ name: a, key: "${EMPTY}" }] }'), "key is empty"],
  [top("auth: { keys: [{ name: a, key: k }, { name: a, key: l, groups: [x] }] }"), "name of an earlier key"],
  [top("auth: { keys: [{ name: a, key: k }, { name: b, key: k }] }"), "same value"],
])("%j is refused with: %s", (text, expected) => {
  expect(refusal(text).message).toContain(expected);
});

test.each([
  ['{\n  "mcpServers": {} "a": 1 }', ".mcp.json:2:20  This is not valid JSON: comma expected."],
  ['{ "mcpServers": {}, "mcpServers": {} }', "written twice"],
  ['{ "mcpServers": { "a": { "command": "C:\\Users" } } }', "each backslash twice"],
])("the JSON %j is refused with: %s", (text, expected) => {
  expect(refusal(text, ".mcp.json").message).toContain(expected);
});

test.each([
  local("env: { A: !hunter2 }"),
  local("env: { A: *hunter2 }"),
  local("env: { A=hunter2 }"),
  local("env: { A:hunter2 }"),
  local("env:\n      A: |hunter2"),
  local('env: { A: "${hunter2!}" }'),
  remote('headers: { A: "hunter2\\nx" }'),
  remote('headers: { "Authorization: Bearer hunter2" }'),
  'servers: { a: { url: "ftp://u:hunter2@h" } }',
  top("auth: { keys: [{ name: a, sha256: hunter2 }] }"),
])("the error for %j does not quote the value", (text) => {
  expect(refusal(text).message).not.toContain("hunter2");
});

test.each([
  "redis://:hunter2%@h",
  "redis://:hunter2%ff@h",
  "redis://u:1/hunter2@h",
  "redis://u:1#hunter2@h",
  "redis://:hunter2@h/cache",
  "redis://:hunter2@h?enableOfflineQueue=false",
])("%s, which the Redis client would misread, is refused and not quoted", (redis) => {
  const { message } = refusal(top(`cluster: { redis: "${redis}", secret: ${"s".repeat(32)}, advertise: "http://h" }`));
  expect(message).toContain("cluster.redis must be");
  expect(message).not.toContain("hunter2");
});

test("a header or variable whose colon is missing is not quoted", () => {
  for (const text of [remote("headers: { Authorization Bearer hunter2 }"), local("env: { TOKEN hunter2 }")])
    expect(refusal(text).message).not.toContain("hunter2");
});

test("a key cannot send control characters to the terminal", () => {
  expect(refusal(top('"\\e[2J\\n": 1')).message).not.toMatch(/\p{Cc}/u);
});

test("runaway aliases and nesting are refused", () => {
  const levels = Array.from({ length: 40 }, (_, n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]`);
  expect(refusal(top(`x-0: &a0 x\n${levels.join("\n")}`)).message).toContain("Aliases expand");
  expect(refusal("[".repeat(20_000), "a.json").message).toContain("nested more than");
  expect(refusal("[".repeat(5000) + "]".repeat(5000)).problems).not.toEqual([]);
});

test("a damaged file is loaded or refused, and never crashes the loader", async () => {
  const good = JSON.stringify({
    servers: { a: { command: "x", args: ["y"], roots: ["z"] }, b: { url: "https://h/?a=b", headers: { A: "b" } } },
    http: { allowedOrigins: ["https://h"] },
    auth: { keys: [{ name: "n", key: "k" }], admins: ["key:n"] },
  });
  const insert = fc.constantFrom(..."{}[]:,\"'&*!?|#%\n\t -", "", "${", "null", "<<: ");
  const damage = fc.tuple(fc.nat(good.length), fc.nat(12), insert, fc.constantFrom("a.yaml", "a.json"));
  const property = fc.property(damage, ([at, cut, text, path]) => {
    try {
      parseConfig(good.slice(0, at) + text + good.slice(at + cut), path, {});
    } catch (error) {
      expect(error).toBeInstanceOf(ConfigError);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
});
