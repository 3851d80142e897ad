import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import promises from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import * as z from "zod";
import { retryWhileInUse, sharedStateFile, writeStateFile } from "../../src/state/files.ts";
import { defer, temporaryFolder } from "../support/cleanup.ts";

const failure = (code: string) => Object.assign(new Error(code), { code });

/** Makes the next calls of a file function fail with these codes. */
function failing(name: "rename" | "link", ...codes: string[]) {
  const spy = vi.spyOn(promises, name);
  for (const code of codes) spy.mockRejectedValueOnce(failure(code));
  syncBuiltinESMExports();
  defer(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  return spy;
}

test("a file that another process has open is replaced once it is closed", async () => {
  const dir = temporaryFolder();
  const path = join(dir, "login.json");
  writeFileSync(path, "old");
  const rename = failing("rename", "EPERM", "EBUSY", "EACCES");
  await writeStateFile(path, "new");
  expect(rename).toHaveBeenCalledTimes(4);
  expect(readFileSync(path, "utf8")).toBe("new");
  expect(readdirSync(dir)).toEqual(["login.json"]);
});

test("any other failure is not repeated, and leaves no draft", async () => {
  const dir = temporaryFolder();
  failing("rename", "ENOSPC");
  await expect(writeStateFile(join(dir, "login.json"), "new")).rejects.toThrow("ENOSPC");
  expect(readdirSync(dir)).toEqual([]);
});

test("a file that stays in use fails with the system's error", async () => {
  await expect(retryWhileInUse(() => Promise.reject(failure("EPERM")), 10)).rejects.toThrow("EPERM");
});

test("a shared file is made on a file system without hard links", async () => {
  const path = join(temporaryFolder(), "secret.json");
  const link = failing("link", "ENOTSUP");
  expect(await sharedStateFile(path, z.string(), () => "first")).toBe("first");
  expect(await sharedStateFile(path, z.string(), () => "second")).toBe("first");
  expect(link).toHaveBeenCalledOnce();
});
