import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { AdminApi } from "../support/admin-api.ts";
import { auth, decideAt, keys, pendingId, waiting } from "../support/approvals.ts";
import { callText, scripted } from "../support/index.ts";
import { dashboard, shown } from "./browser.ts";

async function setUp(approvals: object) {
  const rules = [{ name: "sign-off", effect: "approve", tools: ["bank/pay"], message: "Check the payee." }];
  const servers = { bank: scripted({ tools: ["pay"] }).entry };
  const { gateway, page, go } = await dashboard({ servers, auth, policy: { rules, approvals } });
  const client = await gateway.connect({ key: keys.eve });
  /** Does not wait for the next poll. */
  const look = async () => {
    await go("Approvals");
    await page.reload();
  };
  return { gateway, page, client, look };
}

/** Where each of these characters is first drawn, from the left. */
function drawnAt(page: Page, chars: string) {
  return page.evaluate<number[]>(`[...${JSON.stringify(chars)}].map((char) => {
    const walker = document.createTreeWalker(document.querySelector("pre"), NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(char));
    const range = new Range(), at = walker.currentNode.data.indexOf(char);
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + 1);
    return range.getBoundingClientRect().left;
  })`);
}

test.for([0, 2000])("with %i more rows, right-to-left words read rightly and stay in their place", async (rows) => {
  const { page, client, look } = await setUp({ wait: "20ms", argumentSize: "1MB" });
  const args = { אב: "גד", fa: "می\u200cخواهم", hidden: "a\u202eb", rows: Array(rows).fill("ש") };
  await callText(client, "bank__pay", args);
  await look();
  const card = page.getByRole("article");
  await shown(card).toContain("Check the payee.");
  const places = await drawnAt(page, "באדג");
  expect(places).toEqual(places.toSorted((one, other) => one - other));
  await shown(page.locator("mark")).toBe("\\u202e");
  await shown(page.locator("figcaption")).toMatch(rows ? /2,007 lines.*before you approve/ : /^$/);
  expect((await card.boundingBox())?.height).toBeLessThan(800);
});

test("a cancelled request says so until the call is made again, and a grant's reason reaches the caller", async () => {
  const { gateway, page, client, look } = await setUp({});
  const cancel = new AbortController();
  void client.callTool({ name: "bank__pay", arguments: {} }, undefined, { signal: cancel.signal }).catch(() => {});
  await waiting(gateway.sandbox);
  cancel.abort();
  await look();
  await shown(page.getByRole("article")).toContain("Cancelled");
  expect(await page.getByRole("navigation").getByTitle("Waiting").count()).toBe(0);
  const again = client.callTool({ name: "bank__pay", arguments: {} });
  await shown(page.getByRole("article")).toContain("Waiting");
  await page.getByLabel("Reason").fill("Known payee");
  await page.getByRole("button", { name: "Approve" }).click();
  expect(JSON.stringify(await again)).toContain("Reason: Known payee");
});

test("the admin who lost a race is told who decided what", async () => {
  const { gateway, page, client, look } = await setUp({ wait: "20ms" });
  const id = pendingId(await callText(client, "bank__pay"));
  await look();
  await page.route("**/approve", async (route) => {
    await decideAt(new AdminApi(gateway.url, keys.bob), "deny", id, { reason: "Too much" });
    await route.continue();
  });
  await page.getByRole("button", { name: "Approve" }).click();
  await shown(page.getByRole("alert")).toContain("not applied: key:bob had already denied it. Reason: Too much");
  await shown(page.getByLabel("No longer waiting")).toMatch(/Denied.*By key:bob/s);
  expect(await page.getByRole("article").count()).toBe(0);
});

test("a link to an expired request says that it expired", async () => {
  const { gateway, page, client } = await setUp({ expire: "100ms" });
  const id = /approval (\w+) in time/.exec(await callText(client, "bank__pay"))?.[1];
  await page.goto(new URL(`/#/approvals?id=${id}`, gateway.url).href);
  await shown(page.getByLabel("No longer waiting")).toContain("Expired");
});
