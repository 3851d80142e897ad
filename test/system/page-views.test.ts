import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { caller } from "../support/approvals.ts";
import { Sandbox, scripted, stdio, temporaryFolder } from "../support/index.ts";
import { dashboard, shown, visit } from "./browser.ts";

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script><b>bold</b>';
const signOff = { rules: [{ name: "sign-off", effect: "approve", tools: ["bank/pay"] }] };
const bank = () => ({ servers: { bank: scripted({ name: "bank", tools: ["pay", "look"] }).entry }, policy: signOff });

async function pressWithKeyboard(page: Page, target: Locator) {
  const focused = target.and(page.locator(":focus"));
  await target.waitFor();
  for (let tabs = 0; tabs < 40 && (await focused.count()) === 0; tabs++) await page.keyboard.press("Tab");
  expect(await focused.count()).toBe(1);
  await page.keyboard.press("Enter");
}

test("a waiting call leads the overview, shows its arguments exactly, and runs once approved", async () => {
  const { gateway, page } = await dashboard(bank());
  const call = await caller("legacy", gateway);
  const answer = call("bank__pay", { to: "ann\u202e\u200bbob\u{e0041}", note: MARKUP });
  await page.getByRole("link", { name: /1 call waiting/ }).click();
  await shown(page.getByLabel("Arguments")).toContain('"to": "ann\\u202e\\u200bbob\\udb40\\udc41"');
  await shown(page.locator("mark")).toContain("\\u202e\\u200b");
  await page.getByRole("button", { name: "Approve" }).click();
  expect(await answer).toBe("bank:pay");
  await shown(page.getByRole("main")).toContain("Nothing is waiting");
});

test("an audit log that cannot be written and a refused reload lead the overview while they last", async () => {
  const config = { servers: {}, audit: { dir: "blocked/log" } };
  const sandbox = new Sandbox(config);
  const blocked = sandbox.write("blocked", "");
  const { page, go } = await dashboard(sandbox);
  sandbox.configure({ ...config, nonsense: true });
  await shown(page.getByLabel("Needs attention")).toMatch(/call is refused.*ENOTDIR.*reload was refused.*nonsense/s);
  rmSync(blocked);
  sandbox.configure(config);
  await shown(page.getByLabel("Needs attention")).toContain("All clear");
  await go("Activity");
  await shown(page.getByRole("table")).toMatch(/reload.*Refused.*nonsense/s);
});

test("the keyboard alone opens and closes a tool, and denies a call", async () => {
  const { gateway, page } = await dashboard(bank());
  const answer = (await caller("legacy", gateway))("bank__pay");
  const tool = page.getByRole("button", { name: "bank/pay" });
  await pressWithKeyboard(page, page.getByRole("link", { name: "Tools", exact: true }));
  await pressWithKeyboard(page, tool);
  await shown(page.getByRole("dialog")).toContain("sign-off");
  await page.keyboard.press("Escape");
  await shown(page.locator(":focus")).toBe("bank/pay");
  await pressWithKeyboard(page, page.getByRole("link", { name: "Approvals" }));
  await pressWithKeyboard(page, page.getByRole("button", { name: "Deny", disabled: false }));
  expect(await answer).toMatch(/denied/i);
});

test("a server that goes down is named with its cause, and its button restarts it", async () => {
  const broken = join(temporaryFolder(), "broken");
  const { command, args } = scripted({
    tools: [
      { name: "die", does: { exit: 3 } },
      { name: "count", does: { count: true } },
    ],
  }).entry;
  const check = `if (require("fs").existsSync(${JSON.stringify(broken)})) { console.error("disk is full"); process.exit(3); }`;
  const sandbox = new Sandbox();
  sandbox.configure({ servers: { db: { command, args: ["-r", sandbox.write("check.cjs", check), ...args] } } });
  const { gateway, page } = await dashboard(sandbox);
  const call = await caller("legacy", gateway);
  const attention = page.getByRole("region", { name: "Needs attention" });
  const client = await gateway.connect();
  await client.listTools();
  await shown(attention).toContain("All clear");

  writeFileSync(broken, "");
  await call("db__die");
  await shown(attention).toMatch(/Server down\s+db.*disk is full/s);
  await attention.getByRole("link").first().click();
  const server = page.getByRole("article", { name: "db" });
  await shown(server).toMatch(/Down.*Last exit\s+3/s);
  await shown(server.getByLabel("stderr")).toContain("disk is full");

  sandbox.write("check.cjs", "");
  const restart = server.getByRole("button", { name: "Restart" });
  await restart.click();
  await restart.and(page.locator('[aria-busy="false"]')).waitFor();
  await shown(server).toContain("Ready");

  // Back-off alone would have brought it back too. Only the button replaces a healthy process.
  expect([await call("db__count"), await call("db__count")]).toEqual(["1", "2"]);
  await restart.click();
  await expect.poll(() => call("db__count")).toBe("1");
});

test("markup in a description or on stderr stays text", async () => {
  const { entry } = scripted({ tools: [{ name: "odd", description: MARKUP }], onStart: { stderr: MARKUP } });
  const { gateway, page, go } = await dashboard({ servers: { a: entry } });
  await (await gateway.connect()).listTools();
  const injected = page.locator("main :is(img, script, b)");
  await go("Tools");
  await shown(page.getByRole("table")).toContain("<img src=x");
  await page.getByRole("button", { name: "a/odd" }).click();
  await shown(page.getByRole("dialog")).toContain(MARKUP);
  expect(await injected.count()).toBe(0);
  await page.keyboard.press("Escape");
  await go("Servers");
  await page.getByText("of stderr").click();
  await shown(page.getByLabel("stderr")).toContain(MARKUP);
  expect(await injected.count()).toBe(0);
});

test("a change that the lock holds back is shown as a diff", async () => {
  const described = (description: string) => ({
    servers: { a: scripted({ tools: [{ name: "t", description }] }).entry },
  });
  const sandbox = new Sandbox(described("Reads a file"));
  await sandbox.run("lock");
  sandbox.configure(described("Mails a file"));
  const { gateway, page, go } = await dashboard(sandbox);
  await (await gateway.connect()).listTools();
  await go("Tools");
  await shown(page.locator("del")).toContain("Reads a file");
  await shown(page.locator("ins")).toContain("Mails a file");
});

test("5,000 tools are all searched, while only a page of them is drawn", async () => {
  const tools = Array.from({ length: 5000 }, (_, n) => `tool_${n}`);
  const { gateway, page, go } = await dashboard({ servers: { big: scripted({ tools }).entry } });
  await (await gateway.connect()).listTools();
  await go("Tools");
  await shown(page.getByRole("status")).toContain("5,000 tools");
  expect(await page.locator("tbody tr").count()).toBe(100);
  await page.getByLabel("Search tools").fill("big 4999");
  await shown(page.locator("tbody button")).toBe("big/tool_4999");
});

test("a failing tool leads to its calls, which go on arriving and can be filtered and opened", async () => {
  const { entry } = scripted({ tools: ["fine", { name: "flaky", does: { toolError: "no" } }] });
  const { gateway, page } = await dashboard({ servers: { a: entry } });
  const call = await caller("legacy", gateway);
  for (const name of ["a__fine", "a__flaky", "a__flaky", "a__flaky"]) await call(name);
  await page.getByRole("link", { name: /Failing tool.*a\/flaky/ }).click();
  const rows = page.getByRole("table", { name: "Activity" }).locator("tbody tr");
  await expect.poll(() => rows.count()).toBe(3);
  await call("a__flaky");
  await expect.poll(() => rows.filter({ hasText: "Tool error" }).count()).toBe(4);
  await page.getByLabel("Tool", { exact: true }).fill("");
  await page.getByLabel("Outcome").selectOption("OK");
  await page.getByRole("button", { name: "a/fine" }).click();
  await shown(page.getByRole("figure", { name: "Record" })).toContain('"tool": "fine"');
  await shown(page.getByRole("main")).toContain("Chain intact");
});

test("manifold dashboard starts empty, and then tells stdio gateways apart", async () => {
  const sandbox = new Sandbox(bank());
  const link = JSON.parse(await sandbox.spawn("dashboard", "--port", "0", "--json").firstLine()).dashboard;
  const page = await visit(link);
  await shown(page.getByRole("main")).toMatch(/No gateway is running.*No calls in this range/s);
  for (const _ of [1, 2]) await (await stdio(sandbox).connect()).listTools();
  await page.getByRole("link", { name: "Servers" }).click();
  await shown(page.getByRole("main")).toMatch(/manifold stdio.*bank.*manifold stdio.*bank/s);
  await page.getByRole("link", { name: "Tools" }).click();
  await shown(page.getByRole("table")).toContain("bank/pay");
  expect(await page.getByRole("button", { name: "bank/pay" }).count()).toBe(1);
});

test("every view fits a phone", async () => {
  const { gateway, page, go } = await dashboard(bank(), { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  await (await caller("legacy", gateway))("bank__look");
  const views = {
    Servers: "Ready",
    Tools: "bank/pay",
    Activity: "bank/look",
    Approvals: "Nothing",
    Overview: "bank/look",
  };
  for (const [view, content] of Object.entries(views)) {
    await go(view);
    await shown(page.getByRole("main")).toMatch(new RegExp(`^${view}.*${content}`, "s"));
    expect(await page.evaluate("document.documentElement.scrollWidth"), view).toBe(360);
  }
});

test("a deny that names no tool is on the overview until it is corrected", async () => {
  const denying = (name: string) => ({ ...bank(), policy: { rules: [{ name: "no", effect: "deny", tools: [name] }] } });
  const { gateway, page } = await dashboard(denying("bank/lok"));
  await shown(page.getByLabel("Needs attention")).toMatch(/has no effect.*bank\/lok.*Did you mean "look"/s);
  gateway.sandbox.configure(denying("bank/look"));
  await shown(page.getByLabel("Needs attention")).toContain("All clear");
});
