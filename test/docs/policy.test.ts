import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compileCondition } from "../../src/policy/condition.ts";
import { type Child, filesystemServer, Sandbox, temporaryFolder } from "../support/index.ts";
import { follow } from "./follow.ts";

test("the policy guide hides, denies, replays, confirms and approves as it says", async () => {
  const sandbox = new Sandbox();
  const notes = temporaryFolder();
  const { command, args } = filesystemServer(notes);
  const waiting = async () => (await sandbox.run("approvals", "list", "--json")).json().approvals;
  const lists: string[] = [];
  let move: Child | undefined;
  let id = "";

  await follow("docs/guides/policy.md", {
    sandbox,
    replace: {
      "command: npx": `command: ${command}`,
      '-y, "@modelcontextprotocol/server-filesystem"': args[0],
      "/tmp/notes": notes,
      "approve ID": () => `approve ${id}`,
    },
    after: {
      "manifold tools": ({ stdout }) => lists.push(stdout),
      async files__move_file(call) {
        move = call;
        await expect.poll(waiting).toHaveLength(1);
        [{ id }] = await waiting();
        expect(readdirSync(notes)).toEqual(["b.txt", "drafts"]);
      },
      "approvals list": ({ stdout }) => expect(stdout).toContain(id),
    },
  });

  const [withDenyList, forWriters] = lists;
  expect(withDenyList).toContain("files__create_directory");
  expect(withDenyList).not.toMatch(/files__(move|edit)_file/);
  expect(forWriters).toContain("files__write_file");
  expect(forWriters).not.toContain("files__create_directory");
  expect(await move?.exited).toBe(0);
  expect(readdirSync(notes)).toEqual(["c.txt", "drafts"]);
  expect(readdirSync(join(notes, "drafts"))).toEqual(["a.txt"]);
});

test("each condition in the policy guide's table compiles without a warning", async () => {
  const page = readFileSync(new URL("../../docs/guides/policy.md", import.meta.url), "utf8");
  const conditions = [...page.matchAll(/\| `(.+)` \|$/gm)].map(([, source]) => source);
  expect(conditions).toHaveLength(5);
  for (const source of conditions) expect((await compileCondition(source)).warnings, source).toEqual([]);
});
