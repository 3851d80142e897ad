import { networkInterfaces } from "node:os";
import { Agent, request } from "undici";
import { expect, test } from "vitest";
import { certificate } from "../../support/certificate.ts";
import { defer } from "../../support/cleanup.ts";
import { initializeRequest, Sandbox, serve } from "../../support/index.ts";
import { POSIX } from "../../support/posix.ts";

const hasIPv6 = Object.values(networkInterfaces()).some((each) => each?.some(({ address }) => address === "::1"));
const NODE_OPTIONS = `--import=${new URL("../../fixtures/two-localhosts.js", import.meta.url)}`;

test.runIf(hasIPv6 && POSIX).each(["http", "https"])(
  "localhost is served over %s at both of its addresses",
  async (scheme) => {
    const tls = scheme === "https" ? { cert: "live.crt", key: "live.key" } : undefined;
    const sandbox = new Sandbox({ servers: {}, auth: "none", http: { host: "localhost", tls } }, { NODE_OPTIONS });
    const { cert, key } = certificate("localhost");
    sandbox.write("live.crt", cert);
    sandbox.write("live.key", key);
    const { url, child } = await serve(sandbox);
    const dispatcher = new Agent({ connect: { ca: cert }, keepAliveTimeout: 600_000 });
    defer(() => dispatcher.destroy());
    for (const address of ["[::1]", "127.0.0.1"]) {
      const { statusCode, body } = await request(url.replace("localhost", address), {
        dispatcher,
        method: "POST",
        headers: { host: "localhost", "content-type": "application/json" },
        body: JSON.stringify(initializeRequest()),
      });
      await body.dump();
      expect(statusCode).toBe(200);
    }
    child.process.kill("SIGTERM");
    expect(await child.exited).toBe(0);
  },
);
