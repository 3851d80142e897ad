import { expect, test } from "vitest";
import { auth, keys } from "../support/approvals.ts";
import { reconfigure, Sandbox, scripted, serve } from "../support/index.ts";
import { serveJson } from "../support/protected-server.ts";
import { dashboard, shown, visit } from "./browser.ts";

const config = () => ({ servers: { a: scripted({ tools: ["one"] }).entry } });

test("the printed link signs in once, and leaves nothing secret in the URL, the history or a cookie", async () => {
  const { gateway, page } = await dashboard(config());
  const home = new URL("/", gateway.url).href;
  expect(page.url()).toBe(home);
  expect(await page.evaluate("navigation.entries().map((entry) => entry.url)")).toEqual([home]);
  expect(await page.context().cookies()).toEqual([]);
  await page.reload();
  await shown(page.locator("h1")).toBe("Overview");

  const second = await visit(gateway.dashboard);
  await shown(second.getByRole("alert")).toContain("This link has been used");
  expect(second.url()).toBe(home);
});

test("an admin's token signs in, a caller's does not, and signing out lasts", async () => {
  const gateway = await serve(config());
  const page = await visit(new URL("/", gateway.url).href);
  const submit = async (key = "") => {
    await page.getByLabel("Key or token").fill(key);
    await page.keyboard.press("Enter");
  };
  await submit(gateway.token);
  await page.getByRole("alert").waitFor();
  await submit(gateway.adminToken);
  await page.getByRole("button", { name: "Sign out" }).click();
  await shown(page.locator("h1")).toBe("Sign in");
  await page.reload();
  await shown(page.locator("h1")).toBe("Sign in");
});

test("tabs sign in and out together, and a page on another port learns nothing", async () => {
  const gateway = await serve(config());
  const other = await serveJson(() => [200, {}]);
  const first = await visit(gateway.dashboard, {}, [other]);
  await shown(first.locator("h1")).toBe("Overview");
  const second = await first.context().newPage();
  await second.goto(other);
  expect(await second.evaluate("localStorage.length + document.cookie")).toBe("0");
  await second.goto(new URL("/#/servers", gateway.url).href);
  await shown(second.locator("h1")).toBe("Servers");

  await second.getByRole("button", { name: "Sign out" }).click();
  await shown(first.locator("h1")).toBe("Sign in");
  expect(await first.evaluate("localStorage.length")).toBe(0);
  await first.getByLabel("Key or token").fill(gateway.adminToken ?? "");
  await first.keyboard.press("Enter");
  await shown(second.locator("h1")).toBe("Servers");
});

test("each refused key is told its own cause, and the form goes once no key can work", async () => {
  const old = { name: "old", key: "old-key-1b8d3f60a7c9e2541d0f", expires: "2020-01-01" };
  const gone = { name: "gone", key: "gone-key-1b8d3f60a7c9e2541d0f" };
  const { url, sandbox } = await serve({ servers: {}, auth: { ...auth, keys: [...auth.keys, old, gone] } });
  await reconfigure(sandbox, { servers: {}, auth: { ...auth, keys: [...auth.keys, old] } });
  await sandbox.run("block", "key:bob");
  const page = await visit(new URL("/", url).href);
  const causes = {
    typo: "not known",
    [gone.key]: "has been revoked",
    [old.key]: "has expired",
    [keys.bob]: "is blocked",
    [keys.eve]: "Only auth.admins",
  };
  for (const [key, cause] of Object.entries(causes)) {
    await page.getByLabel("Key or token").fill(key);
    await page.keyboard.press("Enter");
    await shown(page.getByRole("alert")).toContain(cause);
  }
  await reconfigure(sandbox, { servers: {}, auth: { keys: auth.keys } });
  await page.reload();
  await shown(page.getByRole("main")).toContain("manifold dashboard --links");
  expect(await page.locator("input, button").count()).toBe(0);
});

test("manifold dashboard asks for its own link, and auth: none for nothing", async () => {
  const { dashboard: link } = JSON.parse(await new Sandbox().spawn("dashboard", "--json").firstLine());
  const local = await visit(new URL("/", link).href);
  await shown(local.getByRole("main")).toContain("press Enter");
  expect(await local.locator("input, button").count()).toBe(0);

  const open = await visit(new URL("/", (await serve({ servers: {}, auth: "none" })).url).href);
  await open.getByRole("button", { name: "Sign in" }).click();
  await shown(open.locator("h1")).toBe("Overview");
});

test("a page that loses the gateway says so, keeps what it knew, and recovers", async () => {
  const { gateway, page, go } = await dashboard(config());
  await go("Servers");
  await page.getByRole("article").waitFor();
  await page.context().setOffline(true);
  await shown(page.getByRole("alert")).toContain("Disconnected");
  expect(await page.getByRole("article").count()).toBe(1);
  await page.context().setOffline(false);
  await shown(page.getByRole("alert")).toBe("");
  gateway.child.process.kill();
  await shown(page.getByRole("alert")).toContain("Disconnected");
});

test("a hidden tab asks for nothing until it is shown again", async () => {
  const { page } = await dashboard(config());
  await page.clock.install();
  await page.reload();
  await page.getByRole("region", { name: "Latency" }).waitFor();
  const hide = (hidden: boolean) =>
    page.evaluate(`{
      Object.defineProperty(document, "hidden", { value: ${hidden}, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }`);
  await hide(true);
  await page.evaluate("{ const real = fetch; window.asked = 0; window.fetch = (...a) => (asked++, real(...a)); }");
  await page.clock.runFor(60_000);
  expect(await page.evaluate("asked")).toBe(0);
  await hide(false);
  expect(await page.evaluate("asked")).toBeGreaterThan(0);
});
