import { expect, test } from "vitest";
import { ConfigText } from "../../../src/setup/edit/config-text.ts";
import { withDisabled, withoutServer, withServer } from "../../../src/setup/edit/server-edits.ts";

const yaml = (text: string) => new ConfigText(text, "gateway.yaml");
const NEW = { command: "run", args: ["007", "a: b", "#", "~", "x\ny", "$${x}", "", "*a", "true"], env: { A: "null" } };

const BLOCK = `# Top
servers:   # mine
    # About a
    a:
        command:   'x'   # why
        args: [1.10,
            007]
        # trailing

    # About b
    b: {command: y}  # flow
    c:
        command: z
        description: |
            Two
            lines

# Limits
limits: { drain: 1s }
`;

const LAYOUTS: [string, string, string?][] = [
  ["block style", BLOCK],
  ["CRLF and a byte order mark", `\uFEFF${BLOCK.replaceAll("\n", "\r\n")}`],
  ["CR", BLOCK.replaceAll("\n", "\r")],
  ["no last line break", "mcpServers:\n  b:\n    command: y\n  a:\n    command: x\n    args:\n    - one"],
  ["document markers", "---\nservers:\n  a: &own\n    command: x\n  'b':\n    command: y\n...\n"],
  ["flow style", "servers: {a: {command: x}, b: {command: y}} # end\n"],
  [
    "JSON in a YAML file",
    '{\n  "servers": {\n    "a": {\n      "command": "x"\n    }, # a\n    "b": {"command": "y"} # b\n  }\n}\n',
  ],
  ["a merged list", "x-all: &all\n  a:\n    command: x\nservers:\n  <<: *all\n  b:\n    command: y\n"],
  [
    "JSON",
    '{\n\t// Mine\n\t"mcpServers": {\n\t\t"a": {\n\t\t\t"command": "x"\n\t\t},\n\t\t"b": {\n\t\t\t"command": "y"\n\t\t}\n\t}\n}\n',
    "mcp.json",
  ],
];

test.each(LAYOUTS)("an edit and its opposite give back the same bytes: %s", (_, text, path = "gateway.yaml") => {
  const config = new ConfigText(text, path);
  const added = withServer(config, "new: one", NEW);
  expect(added.server("new: one")?.entry).toEqual(NEW);
  expect(withoutServer(added, "new: one").text).toBe(text);
  for (const { name } of config.servers) {
    const disabled = withDisabled(config, name, true);
    expect(disabled.servers.filter(({ entry }) => entry.disabled).map((server) => server.name)).toEqual([name]);
    expect(withDisabled(disabled, name, false).text).toBe(text);
  }
  for (const names of [config.servers, config.servers.toReversed()]) {
    const emptied = names.reduce((edited, { name }) => withoutServer(edited, name), config);
    expect(withServer(emptied, "n", NEW).servers.map(({ name }) => name)).toEqual(["n"]);
  }
});

test("a new server follows the file's indentation, and a removed one takes only its own lines", () => {
  const text = withoutServer(withServer(yaml(BLOCK), "d", { command: "w", args: ["-y"] }), "a").text;
  expect(text).toBe(
    BLOCK.replace(/ {4}a:.*trailing\n/s, "").replace(
      "lines\n",
      "lines\n    d:\n        command: w\n        args: [-y]\n",
    ),
  );
});

test.each([
  "",
  "# Only this",
  "servers:",
  "servers: # none\nlimits: {}\n",
  "servers: {} # none\n",
  "servers: ~\n",
  "{}",
  "limits: {}\n",
  "{servers: {}}",
])("a first server is added to %j", (text) => {
  const added = withServer(yaml(text), "a", NEW);
  expect(added.data.servers).toEqual({ a: NEW });
  expect(added.text).toContain(/#.*/.exec(text)?.[0] ?? "");
});

const SHARED =
  "servers:\n  a: &base\n    command: x\n    env: &env {A: 007}\n  b: *base\n  c:\n    <<: *base\n  d: {command: y, env: *env}\n";

test.each(["a", "b", "c"])(
  "disabling or removing %s leaves the servers that share its anchors as they were",
  (name) => {
    const config = yaml(SHARED);
    const off = withDisabled(config, name, true).servers.filter(({ entry }) => entry.disabled === "true");
    expect(off.map((server) => server.name)).toEqual([name]);
    expect(withoutServer(config, name).servers).toEqual(config.servers.filter((server) => server.name !== name));
  },
);

test("enable overrides an inherited flag, a variable, and a client's `enabled`", () => {
  const config = yaml(
    'x-off: &off {command: x, disabled: true}\nservers:\n  a: *off\n  b: {command: x, disabled: "${OFF}"}\n',
  );
  expect(withDisabled(config, "a", false).server("a")?.entry.disabled).toBe("false");
  expect(withDisabled(config, "b", false).server("b")?.entry).toEqual({ command: "x" });
  const json = '{"mcpServers": {"a": {"command": "x", "enabled": false}}}';
  expect(withDisabled(new ConfigText(json, "mcp.json"), "a", false).text).toBe(json.replace("false", "true"));
});

test("a list that is an alias can be added to and removed from", () => {
  const added = withServer(yaml("x-all: &all\n  a:\n    command: x\nservers: *all\n"), "b", NEW);
  expect(withoutServer(added, "a").data.servers).toEqual({ b: NEW });
});
