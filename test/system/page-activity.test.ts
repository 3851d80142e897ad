import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { AuditLog } from "../../src/audit/log.ts";
import { caller, waiting } from "../support/approvals.ts";
import { filesIn, logCall, logResult, rewrite } from "../support/audit.ts";
import { defer, scripted } from "../support/index.ts";
import { dashboard, shown } from "./browser.ts";

const rowsOf = (page: Page) => page.getByRole("table", { name: "Activity" }).locator("tbody tr");
const bank = () => scripted({ name: "bank", tools: ["pay", "read"] }).entry;

test("filters reach past 25,000 later calls, a long call gets its result, and an edit breaks the chain", async () => {
  const { gateway, page, go } = await dashboard({ servers: { bank: bank() } });
  const dir = join(gateway.sandbox.stateDir, "audit");
  const own = filesIn(dir)[0] as string;
  const log = new AuditLog({ dir });
  defer(() => log.close());
  const header = JSON.parse(readFileSync(own, "utf8").split("\n")[0] as string);
  log.configure({ config: { path: header.configPath, hash: "" }, rotateSize: 2 ** 26 });
  const long = logCall(log, { caller: "key:ann", server: "bank" });
  logCall(log, { caller: "key:anna", server: "bank", decision: "deny" });
  log.event("approval", { action: "approved", caller: "key:bob", approver: "key:ann" });
  for (let calls = 0; calls < 25_000; calls++) logResult(log, logCall(log));
  await log.written();

  const main = shown(page.getByRole("main"));
  await go("Activity");
  await main.toMatch(/100 records, back to .*Older records have not been searched/s);
  await page.getByRole("button", { name: "Look further back" }).click();
  await main.toContain("200 records");
  await page.getByLabel("Caller or approver").fill("key:ann");
  await main.toContain("2 records, which is all");
  await page.getByLabel("Tool", { exact: true }).fill("bank/read");
  await main.toMatch(/1 record, which is all.*No result/s);
  logResult(log, long);
  await shown(rowsOf(page)).toContain("OK");
  await page.getByLabel("Time").selectOption("Between…");
  await page.getByLabel("To", { exact: true }).fill("2020-01-01T00:00");
  await main.toContain("No record matches");

  await main.toMatch(/50,005 records verified in 2 files, as of .*Chain intact/s);
  rewrite(own, (text) => text.replace('"start"', '"begin"'));
  await page.getByRole("button", { name: "Check again" }).click();
  await main.toMatch(/Chain broken.*\.jsonl:2 The hash does not match/s);
});

test("on a phone, rows keep callers, approvers and whole names, and a script leads to its calls and back", async () => {
  const [production, staging] = ["company-internal-jira-production", "company-internal-jira-staging"];
  const policy = { rules: [{ name: "sign-off", effect: "approve", tools: ["*/pay"] }] };
  const config = { servers: { [production]: bank(), [staging]: bank() }, policy, discovery: "code" };
  const { gateway, page, go } = await dashboard(config, { viewport: { width: 390, height: 800 } });
  const call = await caller("legacy", gateway);
  const refused = call(`${staging}__pay`);
  const [{ id }] = await waiting(gateway.sandbox);
  await gateway.sandbox.run("approvals", "deny", id, "--reason", "Not today");
  await refused;
  await call("run_code", { code: `await tools["${production}__read"]({}); await tools["${staging}__read"]({});` });

  await go("Activity");
  const rows = rowsOf(page);
  await shown(rows).toMatch(/Approval.*Denied\s+by operator: Not today.*Approval.*Requested\s+sign-off/s);
  await rows.getByRole("link", { name: "Its calls" }).click();
  await shown(rows).toMatch(/staging\/read\s+key:client.*production\/read\s+key:client.*run_code\s+key:client/s);
  await expect.poll(() => rows.count()).toBe(3);
  const cut = "[...document.querySelectorAll('td, .row-link')].some((cell) => cell.scrollWidth > cell.clientWidth)";
  expect(await page.evaluate(cut)).toBe(false);
  await page.getByRole("link", { name: "Show all activity" }).click();
  await rows.getByRole("link", { name: "Its script" }).first().click();
  await shown(page.getByRole("main")).toContain("3 records, which is all");
});
