import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { AdminApi } from "../../support/admin-api.ts";
import { auth, keys, waiting } from "../../support/approvals.ts";
import { callText, Sandbox, scripted, scriptedProcess, serve } from "../../support/index.ts";
import { eventually, isRunning, pidsOf } from "../../support/processes.ts";

const oidc = { issuer: "http://127.0.0.1:1", audience: "gateway" };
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
  const sandbox = new Sandbox({ servers: {}, auth: { oidc } });
  await sandbox.run("block", "email:Ann@Example.com");
  expect((await sandbox.run("unblock", "email:ann@example.com")).stdout).toContain("Unblocked");
  expect((await sandbox.run("block")).stdout).toContain("Nobody is blocked");
});

const deploy = { name: "deploy", key: "a-key", groups: ["robots"] };

test.for([true, false])("a block that can match nobody is refused (a gateway runs: %s)", async (running) => {
  const sandbox = new Sandbox({ servers: {}, auth: { keys: [deploy] } });
  if (running) await serve(sandbox);
  for (const [typed, meant] of [
    ["key:depoly", "key:deploy"],
    ["key:Deploy", "key:deploy"],
    ["user:deploy", "key:deploy"],
    ["group:Robots", "group:robots"],
  ] as const) {
    expect(await sandbox.run("block", typed)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(`Did you mean "${meant}"?`),
    });
  }
  expect((await sandbox.run("block")).stdout).toContain("Nobody is blocked");
  for (const who of ["key:deploy", "group:robots"]) expect((await sandbox.run("block", who)).status).toBe(0);
});

test.for([true, false])("--force blocks a key that has left the config (a gateway runs: %s)", async (running) => {
  const sandbox = new Sandbox({ servers: {}, auth: { keys: [deploy] } });
  if (running) await serve(sandbox);
  expect((await sandbox.run("block", "key:old")).stderr).toContain("--force");
  expect(await sandbox.run("block", "key:old", "--force")).toMatchObject({ stdout: "Blocked key:old.\n", stderr: "" });
  expect((await sandbox.run("block")).stdout).toContain("key:old");
});

test("names from an identity provider are taken as typed, and a removed key can be unblocked", async () => {
  const sandbox = new Sandbox({ servers: {}, auth: { keys: [deploy], oidc } });
  for (const who of ["user:deploy", "email:a@example.com", "group:any", "key:deploy"])
    expect((await sandbox.run("block", who)).status).toBe(0);
  sandbox.configure({ servers: {}, auth: { oidc } });
  expect((await sandbox.run("block", "key:client")).status).toBe(2);
  expect((await sandbox.run("unblock", "key:deploy")).stdout).toContain("Unblocked");
});

test("a key's name is checked as far as the config can be read", async () => {
  const sandbox = new Sandbox({ servers: {} });
  expect((await sandbox.run("block", "key:clinet")).stderr).toContain('Did you mean "key:client"?');
  sandbox.configure({ servers: {}, auth: { keys: [{ name: "deploy", key: "${UNSET}" }] } });
  expect((await sandbox.run("block", "key:depoly")).stderr).toContain('Did you mean "key:deploy"?');
  expect((await sandbox.run("block", "key:deploy")).status).toBe(0);
  sandbox.configure("servers: [broken");
  expect(await sandbox.run("block", "key:any")).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("was not checked"),
  });
});

test("the admin API refuses an unknown key", async () => {
  const admin = new AdminApi((await serve(simple())).url, keys.ann);
  const { status, body } = await admin.send("POST /api/callers/key:evee/block");
  expect([status, body]).toEqual([404, expect.stringContaining("key:eve")]);
  expect((await admin.ask("GET /api/blocks")).blocks).toEqual([]);
});

test("of two running gateways, only one need have the key", async () => {
  const gateway = await serve(simple());
  const { sandbox } = gateway;
  const config = sandbox.write("other.yaml", JSON.stringify({ servers: {}, auth: { keys: [deploy] } }));
  await sandbox.begin("serve", "-c", config, "--port", "0", "--json").firstLine();
  expect(await sandbox.run("block", "key:deploy")).toMatchObject({ stdout: "Blocked key:deploy.\n", stderr: "" });
  expect((await sandbox.run("block", "key:deploy", "-c", sandbox.env.MANIFOLD_CONFIG)).status).toBe(2);
});
