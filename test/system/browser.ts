// Chromium from PATH, with a tab that fails its test on any script error, CSP violation or request to another origin.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Locator } from "playwright-core";
import { afterAll, beforeAll, expect } from "vitest";
import { type Config, defer, type Sandbox, serve } from "../support/index.ts";

let browser: Browser;

beforeAll(async () => {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!executablePath) throw new Error("These tests need chromium on PATH.");
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
});
afterAll(() => browser?.close());

/** `others` are addresses whose origins the tab may also go to, as for a sign-in. */
export async function visit(url: string, options: BrowserContextOptions = {}, others: string[] = []) {
  const origins = [url, ...others].map((each) => new URL(each).origin);
  const context = await browser.newContext(options);
  context.setDefaultTimeout(20_000);
  const faults: string[] = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("request", (request) => {
    if (!origins.includes(new URL(request.url()).origin)) faults.push(`Asked for ${request.url()}`);
  });
  context.on("console", (message) => {
    if (/Content.Security.Policy|Trusted/i.test(message.text())) faults.push(message.text());
  });
  defer(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** A gateway, and a tab signed in by its printed link. */
export async function dashboard(config: Config | Sandbox, options?: BrowserContextOptions) {
  const gateway = await serve(config);
  const page = await visit(gateway.dashboard, options);
  const go = (view: string) => page.getByRole("navigation").getByRole("link", { name: view }).click();
  await page.getByRole("heading", { name: "Overview" }).waitFor();
  return { gateway, page, go };
}

export const shown = (locator: Locator) => expect.poll(async () => (await locator.allInnerTexts()).join("\n"));
