import { expect, test } from "vitest";
import { bearer, type HeaderMap, type HttpGateway, http, scripted, serve } from "../../support/index.ts";

const fetchCard = (gateway: HttpGateway, path = "/mcp/server-card", headers: HeaderMap = {}) =>
  http(new URL(path, gateway.url), { headers: { accept: "application/mcp-server-card+json", ...headers } });
const servers = () => ({ payroll: scripted({ tools: ["salaries"] }).entry });

test("the card says how to connect, and agrees with the handshake", async () => {
  const gateway = await serve({ servers: servers() });
  const { status, headers, body } = await fetchCard(gateway);
  expect(status).toBe(200);
  expect(headers).toMatchObject({
    "content-type": "application/mcp-server-card+json",
    "access-control-allow-origin": "*",
    "cache-control": "public, max-age=3600",
  });
  const card = JSON.parse(body);
  const [remote] = card.remotes;
  const { name, ...identity } = (await gateway.at(remote.url).connect()).getServerVersion() ?? {};
  expect(card).toMatchObject({ name: `localhost/${name}`, ...identity });
  expect(card.$schema).toBe("https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json");
  expect(remote).toMatchObject({ type: "streamable-http", headers: [{ name: "Authorization", isSecret: true }] });
  expect(remote.supportedProtocolVersions).toContain("2026-07-28");
  expect(body).not.toMatch(/payroll|salaries/);
  expect(body).not.toContain(gateway.token);
});

test("a card that has not changed is not sent again", async () => {
  const gateway = await serve({ servers: servers(), auth: "none" });
  const { headers, body } = await fetchCard(gateway);
  expect(JSON.parse(body).remotes[0].headers).toBeUndefined();
  const again = (etag: string) => fetchCard(gateway, undefined, { "if-none-match": etag });
  expect(await again(`"other", W/${headers.etag}`)).toMatchObject({ status: 304, body: "" });
  expect(await again('"other"')).toMatchObject({ status: 200, body });
});

test("a profile's card has its public address, and does not tell whether the profile exists", async () => {
  const profiles = { finance: { tools: ["payroll/*"] } };
  const gateway = await serve({ servers: servers(), profiles, http: { publicUrl: "https://ai_1.example.com/gw/mcp" } });
  const { body } = await fetchCard(gateway, "/mcp/finance/server-card");
  expect(JSON.parse(body)).toMatchObject({
    name: "com.example.ai-1/manifold",
    remotes: [{ url: "https://ai_1.example.com/gw/mcp/finance" }],
  });
  expect((await fetchCard(gateway, "/mcp/sales/server-card")).body).toBe(body.replace("finance", "sales"));
  expect((await fetchCard(gateway, "/mcp/%7Bkey%7D/server-card")).status).toBe(404);
});

test("the host and origin checks hold", async () => {
  const gateway = await serve({ servers: servers(), http: { allowedOrigins: ["https://app.example.com"] } });
  const status = async (headers: HeaderMap) => (await fetchCard(gateway, undefined, headers)).status;
  expect(await status({ host: "other.example.com" })).toBe(403);
  expect(await status({ host: 'localhost/"{key}' })).toBe(403);
  expect(await status({ origin: "https://other.example.com" })).toBe(403);
  expect(await status({ origin: "https://app.example.com" })).toBe(200);
});

test("a profile named server-card keeps its sessions", async () => {
  const gateway = await serve({ servers: servers(), profiles: { "server-card": { tools: ["payroll/*"] } } });
  const client = await gateway.at(`${gateway.url}/server-card`).connect();
  expect((await client.listTools()).tools.map(({ name }) => name)).toContain("payroll__salaries");
  const session = { ...bearer(gateway.token), "mcp-session-id": "ended", accept: "text/event-stream" };
  expect((await fetchCard(gateway, undefined, session)).body).toMatch(/error.*session/i);
  expect((await fetchCard(gateway)).status).toBe(200);
});
