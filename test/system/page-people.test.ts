import { expect, test } from "vitest";
import { NO_BLOCKS, replaceBlocks } from "../../src/features/blocks/block-list.ts";
import { FileRecords } from "../../src/state/records/files.ts";
import { tracker } from "../features/accounts/support.ts";
import { auth, keys } from "../support/approvals.ts";
import { callText, Sandbox, scripted } from "../support/index.ts";
import { dashboard, shown, visit } from "./browser.ts";

test("an admin unlinks, clears marks, blocks and unblocks, each after a confirmation, on a phone", async () => {
  const remote = await tracker();
  const servers = { remote: { url: remote.server.url }, mail: scripted({ tools: ["read", "send"] }).entry };
  const rules = [{ name: "sign-off", effect: "approve", tools: ["mail/send"] }];
  const policy = { marks: { private: ["mail/read"] }, rules, approvals: { wait: "20ms" } };
  const sandbox = new Sandbox({ servers, auth, policy });
  await remote.logIn(sandbox, "eve's", "--as", "key:eve");
  const { gateway, page, go } = await dashboard(sandbox, { viewport: { width: 390, height: 800 } });
  const eve = await gateway.connect({ key: keys.eve });
  await callText(eve, "mail__read");
  await callText(eve, "mail__send");
  await go("People");
  const list = (name: string) => page.getByRole("region", { name });
  const press = (where: string, name: string) => list(where).getByRole("button", { name, exact: true }).click();
  const answer = (name: string) => page.getByRole("dialog").getByRole("button", { name }).click();
  await shown(list("Marks")).toMatch(/key:eve.*private from mail\/read/s);
  await shown(page.getByRole("navigation").getByTitle("Waiting")).toBe("1");
  expect(await page.evaluate("document.querySelector('nav').scrollWidth")).toBeLessThanOrEqual(390 - 32);

  await press("Marks", "Block");
  await answer("Cancel");
  expect(await callText(eve, "mail__read")).toContain("read");
  await press("Marks", "Clear marks");
  await answer("Clear marks");
  await shown(list("Marks")).toContain("No caller has a mark");

  await page.getByRole("button", { name: "Block a caller" }).click();
  await page.getByLabel("Who").fill("eve");
  await answer("Block");
  await shown(page.getByRole("alert")).toContain("key:NAME");
  await page.getByLabel("Who").fill("key:eve");
  await answer("Block");
  await shown(list("Blocked")).toMatch(/key:eve.*by operator/s);
  await expect(gateway.connect({ key: keys.eve })).rejects.toThrow("blocked");
  await press("Blocked", "Unblock");
  await answer("Unblock");
  await shown(list("Blocked")).toContain("Nobody is blocked");

  await press("Linked accounts", "Unlink");
  await answer("Unlink");
  await shown(list("Linked accounts")).toContain("Nobody has linked an account");
  expect(remote.requestsTo("/token/revocation")).toBeGreaterThan(0);
});

test("10,000 blocks are searched, an unreadable list is not empty, and a feature that is off says so", async () => {
  const sandbox = new Sandbox({ servers: {}, auth });
  const blocks = Array.from({ length: 10_000 }, (_, n) => ({ who: `user:p${n}`, by: "operator", since: "2026-01-01" }));
  const records = new FileRecords(sandbox.stateDir);
  await replaceBlocks(records, undefined, { ...NO_BLOCKS, revision: 1, blocks });
  const { page, go } = await dashboard(sandbox);
  await go("People");
  const blocked = page.getByRole("region", { name: "Blocked" });
  await shown(blocked).toContain("Showing 10 of 10,000");
  await shown(page.getByRole("region", { name: "Marks" })).toMatch(/Not in use.*policy.marks/s);
  await page.getByLabel("Search people").fill("P9876");
  await shown(blocked.getByRole("listitem")).toMatch(/^user:p9876[^:]*:\d\d:\d\d, by operator\s+Unblock$/);

  await records.set("blocks", "all", "damaged");
  await page.reload();
  await shown(blocked).toMatch(/Cannot tell.*cannot be read/s);
});

test("with no gateway running, the page cannot tell who is blocked", async () => {
  const page = await visit(JSON.parse(await new Sandbox().spawn("dashboard", "--json").firstLine()).dashboard);
  await page.getByRole("link", { name: "People" }).click();
  await shown(page.getByRole("region", { name: "Blocked" })).toMatch(/Cannot tell.*No gateway is running/s);
});
