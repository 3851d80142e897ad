import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { locateConfig } from "../../src/config/locate.ts";
import { nearest } from "../../src/config/nearest.ts";
import { lockPath } from "../../src/features/lock/lock-file.ts";
import { loadConfig, parseConfig } from "../../src/runtime/config.ts";
import { stateDir } from "../../src/state/folder.ts";
import { posixTest } from "../support/posix.ts";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "manifold-config-")));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

function write(name, content) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}
const parse = (text, env = {}, name = "gateway.yaml") => parseConfig(text, join(folder, name), env);
const server = (entry, env = {}) => parse(`servers: { a: { ${entry} } }`, env).servers[0];
const client = (entry, env = {}, name = ".mcp.json") =>
  parse(JSON.stringify({ mcpServers: { a: entry } }), env, name).servers[0];
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

describe("gateway.yaml", () => {
  test("a server needs only a command", () => {
    const text = "servers:\n  files:\n    command: npx\n";
    const path = write("plain.yaml", text);
    expect(loadConfig(path, {})).toMatchObject({
      path,
      hash: sha256(text),
      files: [path, lockPath(path)],
      servers: [
        {
          name: "files",
          prefix: "files",
          launch: { kind: "stdio", command: "npx", args: [], cwd: folder, env: {} },
          allowTools: undefined,
          timeout: 3_600_000,
          stallTimeout: 300_000,
          startTimeout: 60_000,
          isolation: "caller",
          roots: "none",
        },
      ],
      names: { separator: "__", maxLength: 46 },
      http: { host: "127.0.0.1", port: 8931, allowedOrigins: [] },
      auth: { keys: undefined, admins: [] },
      limits: { requestSize: 16 * 2 ** 20, nesting: 512, question: 900_000 },
    });
  });

  test("servers keep their order and names, whether numeric or non-Latin", () => {
    const names = ["z", "10", "2", "007", "文件", "constructor"];
    const config = parse(`servers:\n${names.map((name) => `  ${name}: { command: x }\n`).join("")}`);
    expect(config.servers.map((one) => one.name)).toEqual(names);
  });

  test("a disabled server is left out, and needs none of its variables or files", () => {
    expect(server('command: "${UNSET}", envFile: none.env, disabled: "${OFF}"', { OFF: "true" })).toBeUndefined();
  });

  test("a server's settings win over defaults, but denied tools add up", () => {
    const { servers } = parse(`
      defaults: { timeout: 30s, start: lazy, denyTools: [a] }
      servers: { a: { command: x, timeout: 1.5s, denyTools: [b], allowTools: [], tools: { t: { timeout: 2m } } } }`);
    expect(servers[0]).toMatchObject({ timeout: 1500, start: "lazy", denyTools: ["a", "b"], allowTools: [] });
    expect(servers[0].tools.get("t")).toEqual({ timeout: 120_000 });
  });

  test("args and env keep their source text", () => {
    const { launch } = server("command: x, args: [1.10, 007, 0x1F, no, null, ~, ''], env: { A: 1e3, B: True }");
    expect(launch.args).toEqual(["1.10", "007", "0x1F", "no", "null", "~", ""]);
    expect(launch.env).toEqual({ A: "1e3", B: "True" });
  });

  test("paths start from the config's folder or from home", () => {
    expect(server("command: ./run, cwd: sub, roots: [~, ~/a, b]")).toMatchObject({
      launch: { command: join(folder, "sub/run"), cwd: join(folder, "sub") },
      roots: [homedir(), join(homedir(), "a"), join(folder, "b")],
    });
    expect(parse("servers: {}\naudit: { dir: log }").audit.dir).toBe(join(folder, "log"));
  });

  test("own keys win over merged ones, and earlier merges over later", () => {
    const { servers } = parse(`
      x-one: &one { command: one, timeout: 1s }
      x-two: &two { command: two, args: [b] }
      servers: { a: { timeout: 2s, <<: [*one, *two] }, b: *two }`);
    expect(servers).toMatchObject([
      { timeout: 2000, launch: { command: "one", args: ["b"] } },
      { launch: { command: "two" } },
    ]);
  });

  test("a byte order mark and CRLF change nothing", () => {
    const text = "servers:\n  a:\n    command: x\n    description: |\n      one\n      two\n";
    const saved = write("windows.yaml", `\uFEFF${text.replaceAll("\n", "\r\n")}`);
    expect(loadConfig(saved, {}).servers).toEqual(parse(text).servers);
  });

  test("a file that is not UTF-8 is refused", () => {
    expect(() => loadConfig(write("wide.yaml", Buffer.from("\uFEFFservers: {}", "utf16le")))).toThrow("not UTF-8");
  });

  posixTest(
    "a linked config has the lock beside the link, or else the one beside the real file, and watches both",
    () => {
      const pinning = (name) => JSON.stringify({ version: 1, servers: { [name]: { instructions: [], tools: {} } } });
      const link = join(folder, "linked/gateway.yaml");
      mkdirSync(dirname(link));
      symlinkSync(write("real/gateway.yaml", "servers: {}"), link);
      const [near, far] = ["linked", "real"].map((place) => join(folder, place, "gateway.lock"));
      expect(loadConfig(link)).toMatchObject({ lock: undefined, files: [link, near, far] });
      expect(lockPath(link)).toBe(far);
      writeFileSync(far, pinning("far"));
      expect(loadConfig(link).lock.servers.has("far")).toBe(true);
      writeFileSync(near, pinning("near"));
      expect(loadConfig(link).lock.servers.has("near")).toBe(true);
      expect(lockPath(link)).toBe(near);
    },
  );

  test("keys are kept only as hashes", () => {
    const keys = `[{ name: a, key: abc }, { name: b, sha256: ${sha256("d").toUpperCase()}, groups: [g] }]`;
    expect(parse(`servers: {}\nauth: { keys: ${keys}, admins: ["key:a", local] }`).auth).toEqual({
      keys: [
        { name: "a", sha256: sha256("abc"), groups: [] },
        { name: "b", sha256: sha256("d"), groups: ["g"] },
      ],
      admins: ["key:a", "local"],
      scrapers: [],
    });
    expect(parse("servers: {}\nauth: none").auth).toBe("none");
  });
});

describe("variables", () => {
  test.each([
    ["${A}-${env:A}", "a-a"],
    ["${UNSET:-b}${EMPTY:-c}${A:-d}${EMPTY}", "bca"],
    ["$${A} $A $$", "${A} $A $$"],
    ["${TRICKY}", "${A} $& x: [y"],
  ])("%s becomes %s", (written, expected) => {
    const env = { A: "a", EMPTY: "", TRICKY: "${A} $& x: [y" };
    expect(server(`command: x, args: ["${written}"]`, env).launch.args).toEqual([expected]);
  });

  test("a variable can stand for a number", () => {
    expect(parse("servers: {}\nhttp:\n  port: ${PORT}", { PORT: "80" }).http.port).toBe(80);
  });

  test("files supply values, and are listed", () => {
    const token = write("token", "from-a-file\r\n");
    const envFile = write("a.env", '\uFEFFA=1\r\n# note\r\nexport B="two words"\r\nC=lost\r\n');
    const config = parse('servers: { a: { command: x, envFile: a.env, env: { C: "${file:token}" } } }');
    expect(config.servers[0].launch.env).toEqual({ A: "1", B: "two words", C: "from-a-file" });
    expect(config.files).toEqual([config.path, token, envFile, lockPath(config.path)]);
  });

  test("an untidy envFile loses no variable", () => {
    write("untidy.env", "A=1\n  # note\nB=2\n   \n\tC=3\n  # D=4\n");
    expect(server("command: x, envFile: untidy.env").launch.env).toEqual({ A: "1", B: "2", C: "3" });
    write("long.env", 'export KEY="one\r\ntwo" # note\r\nB=2\r\n');
    expect(server("command: x, envFile: long.env").launch.env).toEqual({ KEY: "one\ntwo", B: "2" });
  });

  const withEnv = (lines) =>
    parse(`servers: { a: { command: x, envFile: ${write("typed.env", `# it's\nZ=1\n${lines}`)} } }`);

  test.each([
    ["A: hunter2\nB=2", "is not NAME=value"],
    ["hunter2", "is not NAME=value"],
    [String.raw`A="{\"hunter2\":1}"`, "has a quote inside quotes"],
    ["A='hunter2''s'", "has a quote inside quotes"],
    ['A="hunter2\nB="2"', "has a quote inside quotes"],
    [String.raw`A="hunter2\" #ss"`, "has a quote inside quotes"],
    ['A="hunter2";', "has text after its closing quote"],
    ["A='hunter2'#ss", "has text after its closing quote"],
    ['A="hunter2', "has a quote that is not closed"],
    [String.raw`A="C:\new hunter2"`, "has a \\n that may be"],
    [String.raw`A="\\hunter2\new"`, "has a \\n that may be"],
    ['$env:A="hunter2"', "is not NAME=value"],
  ])("%j in an envFile is refused, by its file and line alone", (lines, cause) => {
    expect(() => withEnv(lines)).toThrow(`${join(folder, "typed.env")}:3, that ${cause}`);
    expect(() => withEnv(lines)).not.toThrow("hunter2");
  });

  test.each([
    ["A=pa#ss", "pa#ss"],
    ["A=#fff", "#fff"],
    ["A=pa#ss# # note\rZ=1", "pa#ss#"],
    ["A=https://h/?a=1&b=$2#top", "https://h/?a=1&b=$2#top"],
    [`A=pa'ss"\u2028é`, `pa'ss"\u2028é`],
    [String.raw`A=C:\new`, String.raw`C:\new`],
    ['A=\t"pa #ss"', "pa #ss"],
    ["export  A\t=pa", "pa"],
    ["A=${HOME}/x", "${HOME}/x", "kept as text"],
    ["A='${HOME}/x'", "${HOME}/x"],
    ["A=“pa”", "“pa”", "curly quotes"],
    ["A='pa#ss' # it's", "pa#ss"],
    ["A=pa # one#two", "pa"],
    ["A= # none", ""],
    [`A='{"a":1}'`, '{"a":1}'],
    ['A={"a":1}', '{"a":1}'],
    ['A=`it\'s "so"`', `it's "so"`],
    [String.raw`A="one\ntwo"`, "one\ntwo"],
    ['A="C:\\dir\\"', "C:\\dir\\"],
    ['  # B="old\nA="new"', "new"],
  ])("%j in an envFile gives %j", (lines, A, doubt = undefined) => {
    const { servers, warnings } = withEnv(lines);
    expect(servers[0].launch.env).toEqual({ Z: "1", A });
    expect(warnings).toEqual(doubt ? [expect.stringMatching(`typed.env:3 .*${doubt}`)] : []);
  });

  test("secrets are collected longest first, without short values", () => {
    const local = server('command: x, args: [--verbose, "--key=${K}"], env: { A: env-value, B: short }', {
      K: "in-args",
    });
    expect(local.secrets).toEqual(["env-value", "in-args"]);
    const remote = server('url: "https://u:password@h/${K}?q=a%20query", headers: { X-Key: Bearer token1 }', {
      K: "in-the-path",
    });
    const login = btoa("u:password");
    expect(remote.launch.headers).toEqual({ authorization: `Basic ${login}`, "x-key": "Bearer token1" });
    const written = ["Bearer token1", "in-the-path", "a%20query", "password", "a query", "token1"];
    expect(remote.secrets).toEqual([`Basic ${login}`, login, ...written]);
  });
});

describe("clients' files", () => {
  test("comments, tabs and trailing commas are read", () => {
    const text =
      '\uFEFF// mine\r\n{\r\n\t"mcpServers": { /* one */ "a b": { "command": "x", "args": [1.0,], }, },\r\n}';
    expect(parse(text, {}, ".mcp.json").servers).toMatchObject([{ name: "a b", launch: { args: ["1.0"] } }]);
  });

  test("clients' own keys are understood, and a bare timeout is milliseconds", () => {
    const entry = { serverUrl: "https://h/", type: "streamableHttp", timeout: 500, trust: true, env: {} };
    expect(client(entry)).toMatchObject({ launch: { url: "https://h/", type: "http" }, timeout: 500 });
    expect(client({ command: "x", enabled: false })).toBeUndefined();
  });

  test("tool restrictions are honoured", () => {
    expect(client({ command: "x", includeTools: ["a"], excludeTools: ["b"], disabledTools: ["c"] })).toMatchObject({
      allowTools: ["a"],
      denyTools: ["b", "c"],
    });
    expect(client({ command: "x", tools: ["a"] }).allowTools).toEqual(["a"]);
    expect(client({ command: "x", alwaysAllow: ["a"] }).allowTools).toBeUndefined();
  });

  test("a restriction is never dropped for being misspelled or doubled", () => {
    expect(() => client({ command: "x", disabledTool: ["a"] })).toThrow("disabledTool is not a setting");
    expect(() => client({ command: "x", includeTools: ["a"], allowTools: ["b"] })).toThrow("a second time");
  });

  test("a timeout that may be in seconds must have a unit", () => {
    expect(() => client({ command: "x", autoApprove: [], timeout: 60 })).toThrow("Add a unit");
  });

  test("VS Code's file describes the folder above it", () => {
    const entry = { type: "stdio", command: "x", args: ["${workspaceFolder}"], env: { N: 1, GONE: null } };
    const { servers } = parse(JSON.stringify({ inputs: [], servers: { a: entry } }), {}, ".vscode/mcp.json");
    expect(servers[0].launch).toEqual({ kind: "stdio", command: "x", args: [folder], cwd: folder, env: { N: "1" } });
  });

  test("Gemini's file may use $NAME", () => {
    expect(client({ command: "$A" }, { A: "a" }, ".gemini/settings.json").launch.command).toBe("a");
  });
});

describe("finding files", () => {
  test("the option wins over MANIFOLD_CONFIG, and a missing file is not replaced", () => {
    const [first, second] = [write("first.yaml", ""), write("second.yaml", "")];
    vi.stubEnv("MANIFOLD_CONFIG", second);
    expect(locateConfig(first, { workingFolder: true })).toBe(first);
    expect(locateConfig(undefined, { workingFolder: true })).toBe(second);
    expect(() => locateConfig(join(folder, "none"), { workingFolder: true })).toThrow("does not exist");
  });

  test.runIf(process.platform === "linux")("the working folder is searched only when allowed", () => {
    const here = write("project/gateway.yaml", "");
    vi.spyOn(process, "cwd").mockReturnValue(dirname(here));
    vi.stubEnv("MANIFOLD_CONFIG", "");
    vi.stubEnv("XDG_CONFIG_HOME", folder);
    expect(() => locateConfig(undefined, { workingFolder: false })).toThrow(join(folder, "manifold/gateway.yaml"));
    const own = write("manifold/gateway.yaml", "");
    expect(locateConfig(undefined, { workingFolder: false })).toBe(own);
    expect(locateConfig(undefined, { workingFolder: true })).toBe(here);
  });

  test.runIf(process.platform === "linux")("state lives in MANIFOLD_STATE_DIR, else in XDG's state folder", () => {
    vi.stubEnv("XDG_STATE_HOME", folder);
    vi.stubEnv("MANIFOLD_STATE_DIR", "");
    expect(stateDir()).toBe(join(folder, "manifold"));
    vi.stubEnv("MANIFOLD_STATE_DIR", folder);
    expect(stateDir()).toBe(folder);
  });
});

test("only close words are suggested, best first", () => {
  expect(nearest("read_fil", ["write_file", "read_files", "read_file"], 2)).toContain("read_file");
  expect(nearest("read_file", ["files__read_file", "files__move_file"])).toEqual(["files__read_file"]);
  expect(nearest("banana", ["command", "args"])).toEqual([]);
});
