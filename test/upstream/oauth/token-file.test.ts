import { readdirSync, writeFileSync } from "node:fs";
import promises from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { callText, stdio } from "../../support/index.ts";
import { storedLogin } from "../../support/protected-server.ts";
import { mockProvider } from "./mock-provider.ts";

const SOON = { timeout: 15_000 };

/** A gateway with a login, whose token files fail with `code` in one operation until they are mended. */
async function setUp(operation: "rename" | "writeFile", code: string) {
  const mock = await mockProvider();
  await mock.logIn();
  const folder = join(mock.sandbox.stateDir, "oauth");
  const path = join(folder, readdirSync(folder)[0] ?? "");
  const real = promises[operation];
  const spy = vi.spyOn(promises, operation).mockImplementation(async (...args) => {
    if (String(args[0]).startsWith(folder)) throw Object.assign(new Error(code), { code });
    await Reflect.apply(real, promises, args);
  });
  const mend = () => {
    spy.mockRestore();
    syncBuiltinESMExports();
  };
  syncBuiltinESMExports();
  onTestFinished(mend);
  const client = await stdio(mock.sandbox).connect();
  const refreshed = () => {
    mock.expireTokens();
    return callText(client, "remote__whoami");
  };
  const read = () => storedLogin(mock.sandbox, mock.url);
  const isStored = async () => mock.refreshTokens.has((await read()).login?.tokens?.refresh ?? "");
  return { ...mock, path, read, mend, refreshed, isStored };
}

test("a refresh is stored though the token file cannot be replaced", async () => {
  const { refreshed, isStored, whoami } = await setUp("rename", "EPERM");
  expect(await refreshed()).toBe("alice");
  expect(await isStored()).toBe(true);
  expect(await whoami()).toBe("alice");
});

test("refreshes that cannot be written are used, and stored once they can be", async () => {
  const { refreshed, isStored, mend, path, read } = await setUp("writeFile", "ENOSPC");
  expect([await refreshed(), await refreshed(), await isStored()]).toEqual(["alice", "alice", false]);
  // As another process leaves it, having tried the spent token.
  const stored = { version: 1, ...(await read()) };
  writeFileSync(path, JSON.stringify({ ...stored, login: { ...stored.login, tokens: undefined } }));
  mend();
  await expect.poll(isStored, SOON).toBe(true);
});

test("a refresh that could not be written does not undo a logout", async () => {
  const { refreshed, sandbox, mend, read } = await setUp("writeFile", "ENOSPC");
  expect(await refreshed()).toBe("alice");
  await sandbox.run("logout", "remote");
  mend();
  expect(await refreshed()).toContain("needs a login");
  expect((await read()).login).toBeUndefined();
});
