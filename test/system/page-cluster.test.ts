import { test } from "vitest";
import { scripted } from "../support/index.ts";
import { shown, visit } from "./browser.ts";
import { Rig } from "./cluster-rig.ts";

test("the page shows every replica, says while Redis is down, and names a replica that has stopped", async () => {
  const rig = await Rig.start({ servers: { a: scripted({ tools: ["t"] }).entry } }, 2);
  const page = await visit(rig.replica(0).dashboard);
  const main = page.getByRole("main");
  await shown(main).toContain("All clear");
  await page.getByRole("navigation").getByRole("link", { name: "Servers" }).click();
  await shown(main).toContain("2 servers, none down");
  await page.getByRole("navigation").getByRole("link", { name: "Approvals" }).click();

  await rig.redis.stop();
  await shown(page.getByLabel("Warnings")).toContain("Redis is down");
  await shown(main).toMatch(/waiting unseen\s+Approvals cannot be listed/);
  await rig.redis.start();
  await shown(main).toContain("Nothing is waiting");
  await page.getByRole("navigation").getByRole("link", { name: "Servers" }).click();
  await shown(main).toContain("2 servers, none down");

  rig.replica(1).child.process.kill("SIGKILL");
  await shown(page.getByLabel("Warnings")).toContain(`No answer from ${new URL(rig.replica(1).url).origin}`);
  await shown(main).toMatch(/1 server, none known to be down.*This process does not answer/s);
});
