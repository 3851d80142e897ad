import { expect, test } from "vitest";
import { CONNECT, tracker } from "../features/accounts/support.ts";
import { adminOf } from "../support/admin-api.ts";
import { callText, defer, eventually, HttpGateway, Sandbox, toolNames } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { serveWithSignIn } from "../support/sign-in.ts";
import { SECRET, startRedis } from "./cluster-rig.ts";

test("replicas share links that are made in a browser or by the command, and end them everywhere", async () => {
  const [remote, redis] = await Promise.all([tracker(), startRedis()]);
  const settings = {
    servers: { remote: { url: remote.server.url } },
    auth: { keys: [{ name: "ci", key: "ci" }] },
    cluster: { redis: redis.url, secret: SECRET, advertise: "http://127.0.0.1:${PORT}" },
  };
  const start = async (sandbox: Sandbox) => {
    const port = String(await freePort());
    Object.assign(sandbox.env, { PORT: port });
    const child = sandbox.spawn("serve", "--port", port, "--json", "--show-secrets");
    defer(() => child.process.kill("SIGKILL"));
    return new HttpGateway(sandbox, child, JSON.parse(await child.firstLine()));
  };
  // Its proxy takes turns between the replicas.
  const site = await serveWithSignIn(settings, { start });
  site.backends.push(await start(new Sandbox(site.config(settings))));
  const { browser, accessToken: key } = await site.signIn("ann");
  const [ann, ci] = [await site.gateway.connect({ key }), await site.gateway.connect({ key: "ci" })];

  const link = /http\S+/.exec(await callText(ann, "remote__connect"))?.[0] ?? "";
  const { url } = await browser.visit(link, ({ origin }) => origin === remote.provider.issuer);
  expect((await browser.visit(await remote.approve(url, "ann's"))).status).toBe(200);
  await remote.logIn(new Sandbox(site.config(settings), { PORT: "1" }), "ci's", "--as", "key:ci");
  const both = () => Promise.all([ann, ci].map((client) => callText(client, "remote__whoami")));
  await eventually(both).toEqual(["ann's", "ci's"]);
  remote.expireTokens();
  expect(await both()).toEqual(["ann's", "ci's"]);
  expect(remote.requestsTo("/token")).toBe(4);

  const admin = await adminOf(site.backends[1]);
  expect(JSON.parse((await admin.send("GET /api/accounts")).body).accounts).toHaveLength(2);
  expect(await admin.status("POST /api/accounts/user:ann/remote/unlink")).toBe(200);
  await site.sandbox.run("logout", "remote", "--as", "key:ci");
  for (const client of [ann, ci]) await eventually(() => toolNames(client)).toEqual(CONNECT);
});
