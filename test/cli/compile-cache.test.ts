import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Sandbox, temporaryFolder } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";

const helpWith = (stateDir: string) =>
  new Sandbox({ servers: {} }, { MANIFOLD_STATE_DIR: stateDir, NODE_COMPILE_CACHE: "" }).spawn("--help").exited;

test("the compile cache makes no state folder", async () => {
  const stateDir = join(temporaryFolder(), "state");
  expect(await helpWith(stateDir)).toBe(0);
  expect(existsSync(stateDir)).toBe(false);
});

posixTest("the compile cache is its owner's alone, and that of an earlier month is deleted", async () => {
  const stateDir = temporaryFolder();
  const root = join(stateDir, "compiled");
  for (const name of ["2020-01", "not-ours"]) mkdirSync(join(root, name), { recursive: true });
  await helpWith(stateDir);
  const [month = "", ...others] = readdirSync(root).sort();
  expect(others).toEqual(["not-ours"]);
  expect(statSync(join(root, month)).mode & 0o777).toBe(0o700);
  expect(readdirSync(join(root, month), { recursive: true }).length).toBeGreaterThan(1);
});
