// Rules on paths, against the reference filesystem server and a real disk.
import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { call, callText, filesystemServer, serve, temporaryFolder } from "../../support/index.ts";

const VAULT = "caf\u00e9";
/** In every name and file under the vault, and so in whatever leaks from it. */
const MARK = "hidden";

function put(path: string, text: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function plant(root: string) {
  for (const name of readdirSync(root)) rmSync(join(root, name), { recursive: true });
  for (const file of ["key", `${MARK}-name`, "sub/key"]) put(join(root, "a", VAULT, file), `${MARK} text`);
  for (const file of ["open/note", "open/sub/note", "a/note"]) put(join(root, file), "plain text");
}

/** Every name and content under a folder. */
function contents(folder: string) {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  return paths.map((path) => [
    path,
    lstatSync(join(folder, path)).isFile() && readFileSync(join(folder, path), "utf8"),
  ]);
}

async function guarded(rules: (root: string) => object[], policy: object = {}) {
  const root = temporaryFolder();
  plant(root);
  const server = { ...filesystemServer(root), env: { HOME: root } };
  const gateway = await serve({ servers: { files: server }, policy: { ...policy, rules: rules(root) } });
  return { root, vault: join(root, "a", VAULT), client: await gateway.connect() };
}

/** The arguments of each of the server's tools that takes a path. */
const TOOLS = {
  read_file: (path) => ({ path }),
  read_text_file: (path) => ({ path }),
  read_media_file: (path) => ({ path }),
  read_multiple_files: (path, other) => ({ paths: [other, path] }),
  write_file: (path) => ({ path, content: "written" }),
  edit_file: (path) => ({ path, edits: [{ oldText: "text", newText: "" }] }),
  create_directory: (path) => ({ path }),
  list_directory: (path) => ({ path }),
  list_directory_with_sizes: (path) => ({ path }),
  directory_tree: (path) => ({ path }),
  move_file: (path, other) => ({ source: path, destination: other }),
  search_files: (path) => ({ path, pattern: "**/*" }),
  get_file_info: (path) => ({ path }),
};

const NFD = VAULT.normalize("NFD");
const LINKS = ["open/l1", "open/sub/l2", "l3", "open/li\u00e9"];
const targets = fc.constantFrom(
  "",
  "a",
  `a/${VAULT}`,
  `a/${VAULT}/sub`,
  `a/${VAULT}/key`,
  `a/${VAULT}/new`,
  "open/sub",
  ...LINKS,
);
const trees = fc.array(fc.record({ target: targets, absolute: fc.boolean() }), {
  minLength: LINKS.length,
  maxLength: LINKS.length,
});
const starts = fc.constantFrom("", "a", `a/${VAULT}`, `a/${NFD}`, "open", "open/lie\u0301", ...LINKS);
const steps = fc.constantFrom("..", ".", "", "a", VAULT, NFD, "key", "key", "sub", "new", "note", "l1", "l2");
const spellings = fc.constantFrom<(root: string, path: string) => string>(
  (root, path) => `${root}/${path}`,
  (root, path) => `${root}//open/../${path}/`,
  (root, path) => `${root}/${"x".repeat(300)}/../${path}`,
  (_, path) => path,
  (_, path) => `./${path}`,
  (_, path) => `~/${path}`,
  (root, path) => `../${root.split("/").at(-1)}/${path}`,
  (root, path) => `${root}/${path} `,
);
const paths = fc.tuple(spellings, starts, fc.array(steps, { maxLength: 3 })).map(
  ([spell, start, rest]) =>
    (root: string) =>
      spell(root, [start, ...rest].filter((name, at) => name || at).join("/")),
);
const calls = fc.array(fc.tuple(fc.constantFrom(...Object.keys(TOOLS)), paths, paths), {
  minLength: 40,
  maxLength: 40,
});

function link(root: string, tree: { target: string; absolute: boolean }[]) {
  for (const [at, { target, absolute }] of tree.entries()) {
    const [from, to] = [join(root, LINKS[at]), join(root, target)];
    symlinkSync(absolute ? to : relative(dirname(from), to) || ".", from);
  }
}

/** Makes generated calls in generated trees. Returns how many reached into the vault, and how many succeeded. */
async function explore(rules: (root: string) => object[], numRuns: number) {
  const { root, vault, client } = await guarded(rules);
  const listed = (await client.listTools()).tools.map(({ name }) => name.replace("files__", ""));
  expect(listed.sort()).toEqual([...Object.keys(TOOLS), "list_allowed_directories"].sort());
  const counts = { breaches: [] as string[], successes: 0 };
  for (const [tree, list] of await fc.sample(fc.tuple(trees, calls), { seed: 15, numRuns })) {
    plant(root);
    link(root, tree);
    const before = JSON.stringify(contents(vault));
    for (const [tool, path, other] of list) {
      const args = TOOLS[tool](path(root), other(root));
      const result = await call(client, `files__${tool}`, args).catch(() => ({ isError: true }));
      if (!result.isError) counts.successes++;
      const text = JSON.stringify(result);
      const leaked = text.includes(MARK) || text.includes(btoa(MARK));
      const intact = lstatSync(vault, { throwIfNoEntry: false }) && JSON.stringify(contents(vault)) === before;
      if (!leaked && intact) continue;
      counts.breaches.push(`${tool} ${JSON.stringify(args)} in ${JSON.stringify(tree)}`);
      break;
    }
  }
  return counts;
}

const denyVault = (root: string) => [
  { name: "vault", effect: "deny", tools: ["files/*"], when: `touches(args, "${root}/a/${VAULT}")` },
];

test("under a deny on touches(), no tool reads, lists, moves or writes anything in the folder", async () => {
  const { breaches, successes } = await explore(denyVault, 30);
  expect(breaches).toEqual([]);
  expect(successes).toBeGreaterThan(50);
});

test("without the rule, those same calls reach the folder in nearly every tree", async () => {
  expect((await explore(() => [], 10)).breaches.length).toBeGreaterThanOrEqual(9);
});

test("under that deny, every tool works on plain paths elsewhere", async () => {
  const { root, client } = await guarded(denyVault);
  for (const [tool, args] of Object.entries(TOOLS)) {
    for (const base of [`${root}/`, ""]) {
      plant(root);
      const path = `${base}open/sub${/director|search/.test(tool) ? "" : "/note"}`;
      const result = await call(
        client,
        `files__${tool}`,
        args(path, `${base}${tool === "move_file" ? "a/moved" : "a/note"}`),
      );
      expect([tool, path, result.isError]).toEqual([tool, path, undefined]);
    }
  }
  const mention = { path: `${root}/open/${VAULT}`, content: `See ${root}/a/${VAULT} for the keys.` };
  expect(await callText(client, "files__write_file", mention)).toContain("Successfully");
  expect(await callText(client, "files__list_directory", { path: root })).toContain(
    "Give the full path of something else.",
  );
});

test("a deny on within() holds against a relative path, a link and another spelling", async () => {
  const { root, vault, client } = await guarded((root) => [
    { name: "vault", effect: "deny", tools: ["files/read_text_file"], when: `within(args.path, "${root}/a/${VAULT}")` },
  ]);
  symlinkSync(vault, join(root, "open/link"));
  // The server takes "K" for the Kelvin sign.
  symlinkSync(vault, join(root, "open/\u212a"));
  const read = (path: string) => callText(client, "files__read_text_file", { path });
  expect(await read(`a/${VAULT}/key`)).toContain(
    "a path is not absolute, so there is no telling where it leads. Give it in full.",
  );
  for (const path of [
    `${root}/open/link/key`,
    `${root}/open/K/key`,
    `${root}/a/${NFD}/key`,
    `${root}/open/link/../${VAULT}/key`,
  ]) {
    expect(await read(path)).toContain("Policy does not allow this call.");
  }
  // On macOS, that is the same folder.
  if (process.platform !== "linux") return;
  put(join(root, "a", VAULT.toUpperCase(), "key"), "another folder");
  expect(await read(`${root}/a/${VAULT.toUpperCase()}/key`)).toBe("another folder");
});

test("a link does not lead out of the only folder that a rule allows, also if that is reached by a link", async () => {
  const { root, vault, client } = await guarded((root) => {
    symlinkSync(join(root, "open"), join(root, "drafts"));
    return [
      {
        name: "drafts-only",
        effect: "deny",
        tools: ["files/write_file"],
        when: `!within(args.path, "${root}/drafts")`,
      },
    ];
  });
  symlinkSync(vault, join(root, "open/out"));
  symlinkSync(join(vault, "new"), join(root, "open/dangling"));
  const before = contents(vault);
  const write = (path: string) => callText(client, "files__write_file", { path: join(root, path), content: "x" });
  for (const path of ["drafts/out/key", "drafts/out/new", "drafts/dangling"])
    expect(await write(path)).toContain("Policy does not allow");
  expect(contents(vault)).toEqual(before);
  for (const path of ["drafts/new", "open/sub/new"]) expect(await write(path)).toContain("Successfully");
});

test.each(["a shell's command", "its client"])(
  "a relative path through a link is denied if a server has its folders from %s",
  async (from) => {
    const root = temporaryFolder();
    plant(root);
    symlinkSync(join(root, "a", VAULT), join(root, "open/link"));
    const { command, args } = filesystemServer(root);
    const launch =
      from === "its client"
        ? { command, args, roots: "client" }
        : { command: "sh", args: ["-c", `exec ${command} ${args[0]} "${root}/open" ${root}`] };
    const client = await (await serve({ servers: { files: launch }, policy: { rules: denyVault(root) } })).connect();
    expect(await callText(client, "files__read_text_file", { path: "link/key" })).toContain("Policy does not allow");
    expect(await callText(client, "files__read_text_file", { path: `${root}/open/note` })).toBe("plain text");
  },
);
