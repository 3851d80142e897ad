import { expect, test } from "vitest";
import { caller } from "../support/approvals.ts";
import { Sandbox, scripted } from "../support/index.ts";
import { dashboard, shown } from "./browser.ts";

test("a phone shows whole names, a rate in a long range, and the same range after another view", async () => {
  const names = ["company-internal-jira-production", "company-internal-jira-staging"];
  const { entry } = scripted({ tools: ["search", { name: "create", does: { toolError: "no" } }] });
  const servers = Object.fromEntries(names.map((name) => [name, entry]));
  const { gateway, page, go } = await dashboard({ servers }, { viewport: { width: 390, height: 800 } });
  const call = await caller("legacy", gateway);
  for (const name of [...names, names[1]]) await call(`${name}__create`);
  const isCut = `[...document.querySelectorAll("td:has(.tool-name), .row-link")].some((each) => each.scrollWidth > each.clientWidth)`;

  await page.getByRole("button", { name: "30d" }).click();
  await shown(page.getByRole("table", { name: "Most failing" })).toMatch(
    /staging\/create\s+2 of 2.*production.*1 of 1/s,
  );
  await shown(page.getByRole("table", { name: "Slowest" })).toContain("production/create");
  await shown(page.getByLabel("Calls a second").locator(".headline")).toMatch(/^0\.0[45]/);
  expect(await page.evaluate(isCut)).toBe(false);
  await go("Tools");
  await shown(page.getByRole("table")).toContain("staging/search");
  expect(await page.evaluate(isCut)).toBe(false);
  await go("Overview");
  await shown(page.getByRole("button", { pressed: true })).toBe("30d");
});

test("Tools says what hides a tool from the chosen caller, and marks the word that the lock holds back", async () => {
  const config = (verb: string) => {
    const description = `${"A long paragraph. ".repeat(20)}It ${verb} the ledger.`;
    const { entry } = scripted({ tools: ["pay", "wipe", "audit", { name: "look", description }] });
    const rules = [
      { name: "no-interns", effect: "deny", who: ["group:interns"], tools: ["bank/audit"] },
      { name: "sign-off", effect: "approve", tools: ["bank/pay"], approvers: ["key:admin"] },
    ];
    return { servers: { bank: { ...entry, denyTools: ["wipe"] } }, policy: { rules } };
  };
  const sandbox = new Sandbox(config("reads"));
  await sandbox.run("lock");
  sandbox.configure(config("mails"));
  const { gateway, page, go } = await dashboard(sandbox);
  await (await gateway.connect()).listTools();
  await go("Tools");
  const table = page.getByRole("table");
  await shown(table).toMatch(/wipe\s+Hidden by denyTools.*look\s+Hidden by the lock \(changed\)/s);
  await shown(page.getByRole("status")).toMatch(/2 tools exposed.*2 hidden/);
  await shown(page.locator("mark")).toBe("reads\nmails");
  await shown(page.getByLabel("Held back")).toMatch(/manifold lock -c \S+gateway.yaml/);

  await page.getByLabel("View as").fill("key:client, group:interns");
  await page.keyboard.press("Enter");
  await shown(table).toMatch(/audit\s+Hidden by rule no-interns/);
  await page.getByRole("button", { name: "bank/pay" }).click();
  await shown(page.getByRole("dialog")).toContain("approved by key:admin");
  await page.keyboard.press("Escape");
  await page.getByLabel("Search tools").fill("ledger");
  await shown(table.getByRole("button")).toBe("bank/look");

  sandbox.write("gateway.lock", "<<<<<<< HEAD");
  await shown(page.getByRole("alert")).toContain("gateway.lock is not valid JSON");
  await page.getByLabel("Search tools").fill("");
  await shown(table).toMatch(/pay\s+Hidden by the lock \(damaged\)/);
  expect(await page.getByLabel("Held back").count()).toBe(0);
});
