import { expect, test } from "vitest";
import { keys } from "../support/approvals.ts";
import { call, callText, Sandbox, scripted } from "../support/index.ts";
import { dashboard, shown } from "./browser.ts";

test("the lock's diff isolates right-to-left strings, and still marks the changed word", async () => {
  const config = (word: string) => ({
    servers: { a: scripted({ tools: [{ name: "t", description: `שלום ${word} עולם!` }] }).entry },
  });
  const sandbox = new Sandbox(config("אחד"));
  await sandbox.run("lock");
  sandbox.configure(config("שתיים"));
  const { gateway, page, go } = await dashboard(sandbox);
  await (await gateway.connect()).listTools();
  await go("Tools");
  await shown(page.locator("ins bdi", { hasText: "שלום" })).toBe("שלום שתיים עולם!");
  await shown(page.locator("bdi mark")).toBe("אחד\nשתיים");
});

test("a caller whose group is blocked shows as blocked", async () => {
  const auth = { keys: [{ name: "eve", key: keys.eve, groups: ["interns"] }] };
  const servers = { mail: scripted({ tools: ["read"] }).entry };
  const { gateway, page, go } = await dashboard({ servers, auth, policy: { marks: { private: ["mail/read"] } } });
  await callText(await gateway.connect({ key: keys.eve }), "mail__read");
  await gateway.sandbox.run("block", "group:interns");
  await go("People");
  await shown(page.getByRole("region", { name: "Marks" })).toMatch(/key:eve.*Blocked/s);
});

test("calls to a server that never started are crashes in Activity, as on Overview", async () => {
  const { gateway, page, go } = await dashboard({ servers: { a: scripted({ onStart: { exit: 1 } }).entry } });
  const client = await gateway.connect();
  for (const _ of [1, 2, 3]) await call(client, "a__t").catch(String);
  await shown(page.getByRole("main")).toMatch(/Failing tool\s+\(unknown\).*Crashed\s+3/s);
  await go("Activity");
  await page.getByLabel("Outcome").selectOption("crashed");
  await expect.poll(() => page.getByRole("row").filter({ hasText: "Crashed" }).count()).toBe(3);
});
