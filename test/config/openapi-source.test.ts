import { existsSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/runtime/config.ts";
import { eventually, Sandbox } from "../support/index.ts";

/** A large document that refers to another file, both saved long ago, whose summary has been cached. */
async function cached() {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.json" } } });
  const save = (name: string, content: object) => utimesSync(sandbox.write(name, content), 1e9, 1e9);
  const saveDocument = (url: string) =>
    save("api.json", { servers: [{ url }], paths: { "/a": { $ref: "part.json" } }, padding: "x".repeat(100_000) });
  saveDocument("https://one.example");
  save("part.json", { get: {} });
  const load = () => loadConfig(sandbox.env.MANIFOLD_CONFIG, sandbox.env);
  const first = load();
  const folder = join(sandbox.stateDir, "cache");
  const files = () => (existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : []);
  await eventually(files).toHaveLength(1);
  return { sandbox, save, saveDocument, load, first, cache: join(folder, files()[0]) };
}

test("an unchanged document is not read again, and its files are still watched", async () => {
  const { load, first, cache } = await cached();
  expect(load()).toEqual(first);
  writeFileSync(cache, readFileSync(cache, "utf8").replace("one.example", "cached.example"));
  expect(load().servers[0].launch.url).toContain("cached.example");
});

test("an edit that keeps the document's size and date is noticed", async () => {
  const { load, saveDocument } = await cached();
  saveDocument("https://two.example");
  expect(load().servers[0].launch.url).toContain("two.example");
});

test("a change to a file that it refers to is noticed, and so is that file's going and coming", async () => {
  const { sandbox, load, save, first } = await cached();
  const digest = () => load().servers[0].launch.openapi.digest;
  const digests = new Set([first.servers[0].launch.openapi.digest]);
  save("part.json", { put: {} });
  digests.add(digest());
  rmSync(join(sandbox.dir, "part.json"));
  digests.add(digest());
  save("part.json", { post: {} });
  expect(digests.add(digest()).size).toBe(4);
});

test("a damaged cache is passed over", async () => {
  const { load, first, cache } = await cached();
  writeFileSync(cache, "{");
  expect(load()).toEqual(first);
});
