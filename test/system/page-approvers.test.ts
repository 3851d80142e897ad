import { randomUUID } from "node:crypto";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { AdminApi } from "../support/admin-api.ts";
import { decideAt, pendingId, webhookAt } from "../support/approvals.ts";
import { bearer, callText, connect, scriptedHttp } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { organization } from "../support/sign-in.ts";
import { shown, visit } from "./browser.ts";
import { adminAt, call, listedAt } from "./cluster-calls.ts";
import { keyOf, Rig } from "./cluster-rig.ts";
import { DEPLOYMENTS } from "./sign-in-sites.ts";

const refunds = { name: "refunds", effect: "approve", tools: ["s/refund"], approvers: ["group:finance"] };

test.for(["two replicas behind nginx", "TLS under a path prefix"])(
  "%s: an approver who is no admin follows the webhook's link, signs in, and denies with a reason",
  async (name) => {
    const deployment = DEPLOYMENTS[name] ?? expect.fail();
    const port = await freePort();
    const base = deployment.publicUrl(port);
    const idp = await organization(base, { cookies: { keys: [randomUUID()], names: { session: "organization" } } });
    idp.claims.fay = { groups: ["finance"] };
    const hook = await webhookAt(() => 200);
    const config = {
      http: { publicUrl: base },
      auth: { oidc: { ...idp.oidc, allow: ["email:*@example.com"] }, keys: [{ name: "ann", key: keyOf("ann") }] },
      servers: { s: (await scriptedHttp({ tools: ["refund"] })).entry },
      policy: { rules: [refunds], approvals: { wait: "300ms", webhook: hook.url } },
    };
    await deployment.start(config, port);
    const requestInit = { headers: bearer(keyOf("ann")) };
    const client = await connect(new StreamableHTTPClientTransport(new URL(`${base}/mcp`), { requestInit }));
    const refund = (order: string) => callText(client, "s__refund", { order });
    await refund("first");
    const id = pendingId(await refund("second"));
    const link = `${base}/#/approvals?id=${id}`;
    await expect.poll(() => hook.heard.map(({ body }) => JSON.parse(body).url)).toContain(link);

    const page = await visit(link, { ignoreHTTPSErrors: true }, [idp.oidc.issuer]);
    await page.getByText("Sign in with your organization").click();
    await page.getByRole("textbox").fill("fay");
    await page.getByRole("button", { name: "Log in" }).click();
    await shown(page.getByRole("article")).toContain("second");
    expect(await page.getByRole("article").count()).toBe(1);
    await shown(page.getByRole("navigation").getByRole("link")).toMatch(/^Approvals\s*2$/);
    await page.getByLabel("Reason").fill("<b>Too much</b>");
    await page.getByRole("button", { name: "Deny" }).click();
    await shown(page.getByRole("main")).toContain("This request is not waiting");
    await shown(page.getByLabel("No longer waiting")).toMatch(/Denied.*By user:fay. Reason: <b>Too much/s);
    expect(await refund("second")).toContain("Reason: <b>Too much</b>");
    await page.getByRole("link", { name: "Show all" }).click();
    await shown(page.getByRole("article")).toContain("first");
  },
);

test("the approvers of two rules each grant their part through any replica", async () => {
  const server = await scriptedHttp({ tools: ["refund"] }, { sessions: false });
  const rules = ["bob", "cat"].map((name) => ({ ...refunds, name, approvers: [`key:${name}`] }));
  const rig = await Rig.start({ servers: { s: server.entry }, policy: { rules, approvals: { wait: "20ms" } } }, 2);
  const id = pendingId(await call(rig.front, "refund"));
  const { token } = await AdminApi.signIn(rig.replica(0).url, keyOf("bob"));
  const bob = new AdminApi(rig.replica(1).url, token);
  expect(await bob.status("GET /api/servers")).toBe(403);
  expect(JSON.parse((await decideAt(bob, "approve", id, { reason: "é/1" })).body)).toMatchObject({
    awaiting: ["rule:cat"],
  });
  expect((await decideAt(bob, "approve", id)).status).toBe(409);
  const cat = new AdminApi(rig.replica(1).url, keyOf("cat"));
  expect((await cat.ask("GET /api/approvals")).approvals).toMatchObject([
    { grants: { "rule:bob": { reason: "é/1" } } },
  ]);
  expect(pendingId(await call(rig.front, "refund"))).toBe(id);
  expect((await decideAt(cat, "approve", id)).status).toBe(200);
  expect(await call(rig.front, "refund")).toBe("made");
  expect(await decideAt(bob, "deny", id)).toMatchObject({
    status: 409,
    body: expect.stringContaining("key:bob and key:cat had already approved"),
  });
});

test("replicas show a request as cancelled until it is made again, and then as expired", async () => {
  const server = await scriptedHttp({ tools: ["refund"] }, { sessions: false });
  const policy = { rules: [{ ...refunds, approvers: ["key:bob"] }], approvals: { expire: "3s" } };
  const rig = await Rig.start({ servers: { s: server.entry }, policy }, 2);
  const requestInit = { headers: bearer(keyOf("ann")) };
  const client = await connect(new StreamableHTTPClientTransport(new URL(rig.replica(0).url), { requestInit }));
  const cancel = new AbortController();
  void client.callTool({ name: "s__refund", arguments: {} }, undefined, { signal: cancel.signal }).catch(() => {});
  const listed = () => listedAt(rig.replica(1));
  await expect.poll(listed).toHaveLength(1);
  cancel.abort();
  await expect.poll(listed).toMatchObject([{ cancelledAt: expect.any(String) }]);
  const id = (await listed())[0]?.id ?? expect.fail();
  const again = callText(client, "s__refund");
  await expect.poll(async () => (await listed()).map((each) => [each.id, each.cancelledAt])).toEqual([[id, undefined]]);
  expect(await again).toContain("Nobody decided");
  expect((await decideAt(adminAt(rig.replica(1)), "deny", id)).body).toContain("had expired");
});
