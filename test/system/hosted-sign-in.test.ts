import { expect, test } from "vitest";
import { refresh, statusWith } from "../downstream/auth/sign-in/requests.ts";
import { defer, HttpGateway, Sandbox } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { serveWithSignIn } from "../support/sign-in.ts";
import { SECRET, startRedis } from "./cluster-rig.ts";

test("two replicas share each step of a sign-in, rotate a refresh token once, and both notice its reuse", async () => {
  const redis = await startRedis();
  const start = async (sandbox: Sandbox) => {
    const port = await freePort();
    sandbox.env.OWN_URL = `http://127.0.0.1:${port}`;
    const child = sandbox.spawn("serve", "--port", `${port}`, "--json");
    defer(() => child.process.kill("SIGKILL"));
    return new HttpGateway(sandbox, child, JSON.parse(await child.firstLine()));
  };
  const settings = { servers: {}, cluster: { redis: redis.url, secret: SECRET, advertise: "${OWN_URL}" } };
  const site = await serveWithSignIn(settings, { start });
  site.backends.push(await start(new Sandbox(site.config(settings))));
  const alice = await site.signIn("alice");
  const refresh_token = String(alice.tokens()?.refresh_token);

  const answers = await Promise.all([1, 2, 3, 4].map(() => refresh(site, alice)));
  expect(answers).toEqual(Array(4).fill({ ...answers[0], status: 200 }));
  expect(await statusWith(site, alice.accessToken)).toBe(200);
  expect(await refresh(site, alice, { refresh_token })).toMatchObject({ error: "invalid_grant" });
  for (const _ of site.backends) expect(await refresh(site, alice)).toMatchObject({ error: "invalid_grant" });
});
