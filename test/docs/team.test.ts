import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, test } from "vitest";
import { tracker } from "../features/accounts/support.ts";
import { certificate } from "../support/certificate.ts";
import { type Child, callText, connect, defer, eventually, Sandbox, toolNames } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { organization, signInAs } from "../support/sign-in.ts";
import { follow } from "./follow.ts";

const FILESYSTEM = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

test("the team guide leads from keys to sign-in over TLS, linked accounts, a block and a config for replicas", async () => {
  const port = await freePort();
  const base = `https://127.0.0.1:${port}`;
  const [idp, remote] = [await organization(base), await tracker()];
  const sandbox = new Sandbox();
  const { cert, key } = certificate();
  sandbox.env.NODE_EXTRA_CA_CERTS = sandbox.write("fullchain.pem", cert);
  sandbox.write("privkey.pem", key);
  const trusted = getCACertificates();
  setDefaultCACertificates([cert]);
  defer(() => setDefaultCACertificates(trusted));

  const clientWith = (token: string, origin = base) => {
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    return connect(new StreamableHTTPClientTransport(new URL(`${origin}/mcp`), { requestInit }));
  };
  const signIn = (name: string) => signInAs(name, `${base}/mcp`);
  let gateway: Child | undefined;
  let ann: Awaited<ReturnType<typeof signIn>>;

  await follow("docs/guides/team.md", {
    sandbox,
    replace: {
      "openssl rand -hex 32": `node -p "crypto.randomBytes(32).toString('hex')"`,
      "command: npx": "command: node",
      '-y, "@modelcontextprotocol/server-filesystem"': JSON.stringify(FILESYSTEM),
      "manifold serve": `manifold serve --port ${port}`,
      "manifold login": "manifold login --no-browser",
      ":8931": `:${port}`,
      "0.0.0.0": "127.0.0.1",
      "port: 443": `port: ${port}`,
      "https://mcp.example.com": base,
      "https://id.example.com": idp.oidc.issuer,
      "https://tracker.example.com/mcp": remote.server.url,
      YOUR_CLIENT_SECRET: JSON.stringify(idp.oidc.clientSecret),
      "redis.internal:6379": `127.0.0.1:${await freePort()}`,
      "mcp-1.example.com": `127.0.0.1:${port}`,
    },
    after: {
      async "manifold serve"(command) {
        gateway = command;
        await command.firstLine();
      },
      async "manifold key"() {
        const origin = `http://127.0.0.1:${port}`;
        await expect(clientWith("another key", origin)).rejects.toMatchObject({ code: 401 });
        const ops = await clientWith(sandbox.env.OPS_KEY, origin);
        await eventually(() => toolNames(ops)).toContain("handbook__read_text_file");
        expect(await toolNames(ops)).not.toContain("handbook__write_file");
        await ops.close();
      },
      "export OIDC_SECRET": () => gateway?.stop(),
      async "manifold install"() {
        expect(readFileSync(join(sandbox.env.HOME, ".cursor/mcp.json"), "utf8")).toContain(`${base}/mcp`);
        ann = await signIn("ann");
        idp.claims.eve = { email: "eve@example.org" };
        await expect(signIn("eve")).rejects.toThrow("The sign-in was refused");
      },
      async "manifold login"(command) {
        const address = await command.until(() => /^ +(http\S+)\n/m.exec(command.stderr)?.[1]);
        await fetch(await remote.approve(new URL(address), "ops's account"));
        expect(await command.exited).toBe(0);
        const ops = await clientWith(sandbox.env.OPS_KEY);
        await eventually(() => callText(ops, "tracker__whoami")).toBe("ops's account");

        const hers = await clientWith(ann.accessToken);
        await eventually(() => toolNames(hers)).toContain("tracker__connect");
        const [link] = /http\S+/.exec(await callText(hers, "tracker__connect")) ?? [""];
        const { url } = await ann.browser.visit(link, ({ origin }) => origin === remote.provider.issuer);
        await ann.browser.visit(await remote.approve(url, "ann's account"));
        await eventually(() => callText(hers, "tracker__whoami")).toBe("ann's account");
      },
      "manifold block email": () => expect(clientWith(ann.accessToken)).rejects.toMatchObject({ code: 403 }),
      async "manifold unblock"() {
        expect(await toolNames(await clientWith(ann.accessToken))).toContain("handbook__read_text_file");
        await gateway?.stop();
      },
    },
  });
});
