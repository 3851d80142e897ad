import { randomUUID } from "node:crypto";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { CONNECT, tracker } from "../features/accounts/support.ts";
import { SigningInClient } from "../support/identity-provider.ts";
import { callText, connect, toolNames } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { serveJson } from "../support/protected-server.ts";
import { organization } from "../support/sign-in.ts";
import { shown, visit } from "./browser.ts";
import { DEPLOYMENTS } from "./sign-in-sites.ts";

const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const heading = (page: Page) => shown(page.getByRole("heading", { level: 1 }));

/** Connects an SDK client that knows only the gateway's URL, while its user answers in a browser of their own. */
async function signIn(user: string, url: string, providers: string[]) {
  const redirectUrl = `${await serveJson(() => [200, {}])}/callback`;
  const page = await visit(redirectUrl, { ignoreHTTPSErrors: true }, [url, ...providers]);
  const oauth = new SigningInClient();
  Object.assign(oauth.clientMetadata, { client_name: "Editor", redirect_uris: [redirectUrl] });
  Object.assign(oauth, { redirectUrl, redirectToAuthorization: ({ href }: URL) => page.goto(href) });
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider: oauth });

  const first = transport();
  await expect(connect(first)).rejects.toThrow(UnauthorizedError);
  await shown(page.locator("body")).toContain("Editor asks to use this gateway's tools as you");
  await press(page, "Allow");
  await page.getByRole("textbox").fill(user);
  await press(page, "Log in");
  await page.waitForURL(`${redirectUrl}?*`);
  await first.finishAuth(String(new URL(page.url()).searchParams.get("code")));
  const client = await connect(transport());
  return { page, oauth, client, whoami: () => callText(client, "remote__whoami") };
}

test.for(Object.entries(DEPLOYMENTS))("%s: people sign in, link, call, refresh and unlink", async ([, deployment]) => {
  const port = await freePort();
  const base = deployment.publicUrl(port);
  const url = `${base}/mcp`;
  // Cookies ignore ports, and the server's provider is on the same host.
  const idp = await organization(base, { cookies: { keys: [randomUUID()], names: { session: "organization" } } });
  idp.claims.alice = { groups: ["platform"] };
  const remote = await tracker();
  const config = {
    http: { publicUrl: base },
    auth: { oidc: { ...idp.oidc, allow: ["email:*@example.com"] }, admins: ["group:platform"] },
    servers: { remote: { url: remote.server.url } },
  };
  const sandbox = await deployment.start(config, port);
  const providers = [idp.oidc.issuer, remote.provider.issuer];
  const [alice, bob] = await Promise.all(["alice", "bob"].map((user) => signIn(user, url, providers)));
  for (const { client } of [alice, bob]) await expect.poll(() => toolNames(client)).toEqual(CONNECT);

  // Alice's link is of no use to Bob, and his attempt does not spend it.
  const link = String(/^http\S+$/m.exec(await callText(alice.client, "remote__connect")));
  expect((await bob.page.goto(link))?.status()).toBe(403);
  await heading(bob.page).toBe("This link cannot be used");
  expect(remote.provider.requests.filter((path) => path.startsWith("/auth"))).toEqual([]);
  remote.provider.user = { sub: "alice-at-remote", groups: [] };
  await alice.page.goto(link);
  await heading(alice.page).toBe("Your account is linked");
  await expect.poll(() => toolNames(alice.client)).toContain("remote__whoami");
  expect(await toolNames(bob.client)).toEqual(CONNECT);

  // Bob links on his page instead.
  remote.provider.user = { sub: "bob-at-remote", groups: [] };
  await bob.page.getByRole("link", { name: "Your accounts" }).click();
  await press(bob.page, "Link");
  await heading(bob.page).toBe("Your account is linked");
  await expect.poll(() => toolNames(bob.client)).toContain("remote__whoami");
  const themselves = ["alice-at-remote", "bob-at-remote"];
  expect(await Promise.all([alice.whoami(), bob.whoami()])).toEqual(themselves);

  // The clients refresh at the gateway, which asks the organization again, and the gateway refreshes at the server.
  const asked = new Set<string | undefined>();
  idp.provider.on("grant.success", ({ oidc }) => asked.add(oidc.entities.RotatedRefreshToken?.accountId));
  for (const { oauth } of [alice, bob]) Object.assign(oauth.tokens() ?? {}, { access_token: "expired" });
  remote.expireTokens();
  expect(await Promise.all([alice.whoami(), bob.whoami()])).toEqual(themselves);
  expect(asked).toEqual(new Set(["alice", "bob"]));

  // The dashboard lets in the admin alone.
  for (const { page } of [alice, bob]) {
    await page.goto(`${base}/`);
    await page.getByText("Sign in with your organization").click();
  }
  await heading(alice.page).toBe("Overview");
  await heading(bob.page).toBe("No access");
  await shown(bob.page.locator("body")).toMatch(/signed in as bob@example.com.*auth.admins/s);
  const tab = await alice.page.context().newPage();
  await tab.goto(`${base}/#/people`);
  await shown(tab.getByRole("region", { name: "Linked accounts" })).toMatch(/user:alice.*user:bob/s);
  await tab.close();

  // A block ends Bob's calls and pages, and nobody else's.
  expect(await sandbox.run("block", "user:bob")).toMatchObject({ status: 0 });
  const status = async () => (await bob.page.goto(`${base}/accounts`))?.status();
  // Each replica reads the block in its own time, and nginx takes turns between them.
  await expect.poll(async () => [await status(), await status()]).toEqual([403, 403]);
  await expect.poll(() => bob.whoami().catch(String)).toContain("blocked");
  expect(await alice.whoami()).toBe("alice-at-remote");

  // Unlinking takes the tools from a client that is connected, and revokes the tokens.
  await alice.page.goto(`${base}/accounts`);
  await press(alice.page, "Unlink");
  await shown(alice.page.getByRole("row")).toContain("Not linked");
  await expect.poll(() => toolNames(alice.client)).toEqual(CONNECT);
  expect(remote.requestsTo("/token/revocation")).toBeGreaterThan(0);
});
