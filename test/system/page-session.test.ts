import { expect, test } from "vitest";
import { scripted, serve } from "../support/index.ts";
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
