import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { identityProvider } from "../support/identity-provider.ts";
import { bearer, Child, initializeRequest, post, Sandbox, serve } from "../support/index.ts";
import { freePort } from "../support/ports.ts";

test("the shipped nginx config passes a token with 200 groups", async () => {
  const idp = await identityProvider();
  const gateway = await serve({ servers: {}, auth: { oidc: idp.oidc } });
  const [nginx, port] = [new Sandbox(), await freePort()];
  // Only what ties it to Docker is changed.
  const config = readFileSync("deploy/compose/nginx.conf", "utf8")
    .replace("worker_processes auto;", "daemon off;")
    .replaceAll("/tmp/", `${nginx.dir}/`)
    .replace(/^ *resolver .*/m, "")
    .replace("manifold:8931 resolve", new URL(gateway.url).host)
    .replace("listen 8080", `listen 127.0.0.1:${port}`);
  const args = ["-e", "stderr", "-c", nginx.write("nginx.conf", config)];
  new Child({ command: "nginx", args, env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  const token = await idp.token({ groups: Array.from({ length: 200 }, () => randomUUID()) });
  const status = async () => (await post(`http://127.0.0.1:${port}/mcp`, initializeRequest(), bearer(token))).status;
  await expect.poll(status, { timeout: 15_000 }).toBe(200);
});
