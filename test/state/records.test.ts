import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SealedRecords } from "../../src/state/records/sealed.ts";
import { GatewayStorage } from "../../src/state/records/storage.ts";
import { temporaryFolder } from "../support/index.ts";

const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];
const { signal } = new AbortController();

function open(dir: string, ...secret: string[]) {
  const config = { auth: { secret: secret.length > 0 ? secret : undefined } };
  const storage = new GatewayStorage(() => config, dir);
  return { storage, links: new SealedRecords(storage, "links") };
}

test("records are encrypted, and follow a secret from generated to configured to rotated", async () => {
  const dir = temporaryFolder();
  await open(dir).links.set("user:ann", { token: "a-token" });
  const [file] = readdirSync(join(dir, "records/links"));
  expect(file + readFileSync(join(dir, "records/links", file), "utf8")).not.toMatch(/ann|a-token/);
  await open(dir, OLD).storage.maintain(signal);
  expect(await open(dir, NEW).links.get("user:ann")).toBeUndefined();
  await open(dir, NEW, OLD).storage.maintain(signal);
  expect(await Array.fromAsync(open(dir, NEW).links.entries())).toEqual([["user:ann", { token: "a-token" }]]);
});

test("records are all listed, though they are read in batches", async () => {
  const { links } = open(temporaryFolder(), NEW);
  const ids = Array.from({ length: 33 }, (_, n) => `user:${n}`);
  await Promise.all(ids.map((id) => links.set(id, { token: id })));
  expect((await Array.fromAsync(links.entries(), ([id]) => id)).sort()).toEqual(ids.sort());
});

test("updates from several processes are all kept", async () => {
  const dir = temporaryFolder();
  await Promise.all(Array.from({ length: 6 }, () => open(dir, OLD).links.update("n", (n = 0) => n + 1)));
  expect(await open(dir, OLD).links.get("n")).toBe(6);
});

test("an expired record is absent, and its file is removed", async () => {
  const dir = temporaryFolder();
  const { links, storage } = open(dir, OLD);
  await links.set("gone", 1, Date.now() - 1);
  await links.set("kept", 2, Date.now() + 60_000);
  expect([await links.get("gone"), await links.get("kept")]).toEqual([undefined, 2]);
  await storage.maintain(signal);
  expect(readdirSync(join(dir, "records/links"))).toHaveLength(1);
});
