// Search by meaning with a real model from the hub, among the published filesystem and memory servers.
import { cpSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import manifest from "../../../package.json" with { type: "json" };
import { Child } from "../../support/child.ts";
import { filesystemServer, memoryServer, Sandbox } from "../../support/index.ts";
import { packageDir } from "../../support/sandbox.ts";
import { installFromNpm } from "../npm.ts";

const LIBRARY = "@huggingface/transformers";
let modules: string;
beforeAll(async () => {
  modules = await installFromNpm(LIBRARY, manifest.peerDependencies[LIBRARY].replace("^", ""));
});

test("plain wording finds its tool with a model that is downloaded once", { timeout: 300_000 }, async () => {
  const sandbox = new Sandbox();
  sandbox.configure({
    servers: { files: filesystemServer(sandbox.env.HOME), memory: memoryServer() },
    search: { model: "Xenova/all-MiniLM-L6-v2" },
  });
  // A copy of Manifold that has the library beside it.
  for (const part of ["dist", "package.json"])
    cpSync(join(packageDir(), part), join(sandbox.dir, part), { recursive: true });
  symlinkSync(modules, join(sandbox.dir, "node_modules"));
  const found = async (query: string) => {
    const args = ["dist/manifold.js", "tools", "--search", query, "--json"];
    const command = new Child({ ...sandbox.entry(), args, env: { ...process.env, ...sandbox.env } });
    expect(await command.exited, command.stderr).toBe(0);
    return JSON.parse(command.stdout).tools.map(({ name }) => name);
  };
  expect(await found("ls")).toContain("files__list_directory");
  expect(await found("mkdir")).toContain("files__create_directory");
  expect(await found("forget Bob")).toContain("memory__delete_entities");
  expect(readdirSync(join(sandbox.stateDir, "models"))).toEqual(["Xenova"]);
});
