import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AdminApi } from "../../support/admin-api.ts";
import { auth, keys, waiting } from "../../support/approvals.ts";
import { callText, Sandbox, scripted, scriptedProcess, serve } from "../../support/index.ts";
import { eventually, isRunning, pidsOf } from "../../support/processes.ts";

const simple = () => ({ auth, servers: { a: scripted({ tools: ["work"] }).entry } });

test("a block ends the caller's calls, instances, approvals and admin rights, and nobody else's", async () => {
  const server = scriptedProcess({ tools: ["work", "pay", { name: "hang", does: { hang: true } }] });
  const policy = { rules: [{ name: "pay", effect: "approve", tools: ["a/pay"] }], approvals: { wait: "10ms" } };
  const gateway = await serve({ auth, servers: { a: server.entry }, policy });
  const { sandbox } = gateway;
  const [ann, eve] = [await gateway.connect({ key: keys.ann }), await gateway.connect({ key: keys.eve })];
  const dashboard = await AdminApi.signIn(gateway.url, keys.ann);
  await callText(ann, "a__pay");
  await waiting(sandbox);
  const hanging = callText(await gateway.connect({ key: keys.ann }), "a__hang").catch(() => "cut off");
  await eventually(() => server.received("tools/call")).toHaveLength(1);
  await callText(eve, "a__work");
  const [annsProcess, evesProcess] = server.received("tools/call").map(({ pid }) => pid);

  expect((await sandbox.run("block", "key:ann")).stdout).toBe("Blocked key:ann.\n");
  expect(await hanging).toBe("cut off");
  await expect(callText(ann, "a__work")).rejects.toThrow("blocked");
  expect(await dashboard.status("GET /api/servers")).toBe(401);
  expect(await new AdminApi(gateway.url, keys.ann).status("POST /api/callers/key:ann/unblock")).toBe(403);
  await waiting(sandbox, 0);
  await eventually(() => isRunning(annsProcess)).toBe(false);
  expect(await callText(eve, "a__work")).toBe("scripted:work");
  expect(pidsOf(server).filter(isRunning)).toEqual([evesProcess]);
  expect(sandbox.auditFiles().flat()).toContainEqual(expect.objectContaining({ type: "block", caller: "key:ann" }));

  await sandbox.run("unblock", "key:ann");
  expect(await callText(await gateway.connect({ key: keys.ann }), "a__work")).toBe("scripted:work");
});

test("a block needs no running gateway and no valid config, and lasts through restarts", async () => {
  const sandbox = new Sandbox("servers: [broken");
  expect(await sandbox.run("block", "key:eve")).toMatchObject({ status: 0 });
  sandbox.configure(simple());
  for (const _start of [1, 2]) {
    const gateway = await serve(sandbox);
    await expect(gateway.connect({ key: keys.eve })).rejects.toThrow("blocked");
    await gateway.stop();
  }
  expect((await sandbox.run("block", "--json")).json().blocks).toMatchObject([{ who: "key:eve", by: "operator" }]);
});

test("an admin blocks through the API, and a lost store unblocks nobody", async () => {
  const gateway = await serve(simple());
  const admin = new AdminApi(gateway.url, keys.ann);
  expect(await admin.status("POST /api/callers/eve/block")).toBe(400);
  expect(await admin.ask("POST /api/callers/key%3Aeve/block")).toMatchObject({ changed: true });
  rmSync(join(gateway.sandbox.stateDir, "records"), { recursive: true });
  expect((await admin.ask("GET /api/blocks")).blocks).toMatchObject([{ who: "key:eve", by: "key:ann" }]);
  await gateway.stop();
  await expect((await serve(gateway.sandbox)).connect({ key: keys.eve })).rejects.toThrow("blocked");
});

test("an email is unblocked in whichever letter case it was blocked", async () => {
  const sandbox = new Sandbox({ servers: {} });
  await sandbox.run("block", "email:Ann@Example.com");
  expect((await sandbox.run("unblock", "email:ann@example.com")).stdout).toContain("Unblocked");
  expect((await sandbox.run("block")).stdout).toContain("Nobody is blocked");
});
