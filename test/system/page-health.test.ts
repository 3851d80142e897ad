import { expect, test } from "vitest";
import { waiting } from "../support/approvals.ts";
import { call, defer, Sandbox, scripted, scriptedProcess, serveProcess, stdio } from "../support/index.ts";
import { dashboard, shown, visit } from "./browser.ts";

test("a server that cannot start stays down when idle, in its place, and a double click restarts once", async () => {
  const broken = scripted({ onStart: { stderr: "no database", exit: 1 } }).entry;
  const fine = scripted({ tools: ["t"] }).entry;
  const names = ["company-internal-jira-production", "company-internal-jira-staging"] as const;
  const { gateway, page, go } = await dashboard(
    { servers: { [names[0]]: fine, [names[1]]: broken }, limits: { instanceIdle: "200ms" } },
    { viewport: { width: 390, height: 800 } },
  );
  await go("Servers");
  const down = page.getByRole("article", { name: names[1] });
  await shown(down).toMatch(/Down.*Instances\s+0.*no database/s);
  const headings = page.getByRole("article").getByRole("heading");
  await shown(headings).toBe(names.join("\n"));
  expect(await headings.evaluateAll((all) => all.map((each) => each.scrollWidth > each.clientWidth))).toEqual([
    false,
    false,
  ]);

  const restarts: string[] = [];
  page.on("request", (request) => request.url().includes("/restart") && restarts.push(request.url()));
  await down.getByRole("button", { name: "Restart" }).dblclick({ delay: 150 });
  await go("Overview");
  await shown(page.getByLabel("Needs attention")).toMatch(/Server down\s+company-internal-jira-staging/);
  expect(restarts).toEqual([expect.stringContaining(names[1])]);
  expect((await gateway.sandbox.run("status")).status).toBe(1);
});

test("a damaged lock and a refused reload show on every page, and no tool is new", async () => {
  const config = { servers: { a: scripted({ tools: ["t"] }).entry } };
  const sandbox = new Sandbox(config);
  await sandbox.run("lock");
  sandbox.write("gateway.lock", "<<<<<<< HEAD\n");
  const { page, go } = await dashboard(sandbox);
  sandbox.configure({ ...config, nonsense: true });
  const both = /lock is damaged.*reload was refused/s;
  await shown(page.getByLabel("Needs attention")).toMatch(both);
  for (const view of ["Servers", "Activity", "Approvals", "Tools"]) {
    await go(view);
    await page.getByRole("heading", { name: view, exact: true }).waitFor();
    await shown(page.getByLabel("Warnings")).toMatch(both);
  }
  await shown(page.getByRole("main")).not.toMatch(/Loading|\bnew\b/i);
});

test("a server's log is followed while it is open, as text", async () => {
  const { entry } = scriptedProcess({
    tools: [{ name: "say", does: { stderr: "<b>later</b>" } }],
    onStart: { stderr: "hello" },
  });
  const { gateway, page, go } = await dashboard({ servers: { a: entry } });
  await go("Servers");
  await page.getByRole("button", { name: "Log" }).click();
  await shown(page.getByRole("log")).toContain("hello");
  await call(await gateway.connect(), "a__say");
  await shown(page.getByRole("log")).toContain("<b>later</b>");
});

test("a suspended gateway is not live, and its approvals are not known, though another answers", async () => {
  const policy = { rules: [{ name: "sign-off", effect: "approve", tools: ["bank/pay"] }] };
  const gateway = await serveProcess({ servers: { bank: scripted({ tools: ["pay"] }).entry }, policy });
  const { sandbox } = gateway;
  await stdio(sandbox).connect();
  void call(await gateway.connect(), "bank__pay").catch(String);
  await waiting(sandbox);
  const link = JSON.parse(await sandbox.spawn("dashboard", "--port", "0", "--json").firstLine()).dashboard;
  const [own, all] = [await visit(gateway.dashboard), await visit(link)];
  for (const page of [own, all]) await shown(page.getByRole("banner")).toContain("Live");
  await all.getByRole("navigation").getByRole("link", { name: "Approvals" }).click();

  let timedOut = false;
  own.on("requestfailed", () => {
    timedOut = true;
  });
  defer(() => gateway.child.process.kill("SIGCONT"));
  gateway.child.process.kill("SIGSTOP");
  await shown(own.getByRole("banner")).toContain("Offline");
  expect(timedOut).toBe(false);
  await shown(own.getByLabel("Needs attention")).toContain("Out of date");
  await shown(all.getByRole("banner")).toContain("Partial");
  await shown(all.getByRole("main")).toMatch(/waiting unseen\s+No answer from serve/);

  gateway.child.process.kill("SIGCONT");
  await shown(own.getByRole("banner")).toContain("Live");
  await shown(all.getByRole("main")).toContain("bank/pay");
});
