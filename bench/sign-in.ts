import { ok } from "node:assert";
import { hash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

const CLIENT = { clientId: "gateway", clientSecret: "bench" };
const REDIRECT = "http://127.0.0.1:1/callback";

/** An OpenID provider that signs everybody in as `bench`, with no page. It goes when this process does. */
export async function startProvider(): Promise<typeof CLIENT & { issuer: string }> {
  const { publicKey, privateKey } = await generateKeyPair("RS256");
  const server = createServer().listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const endpoints = {
    authorization_endpoint: `${issuer}/authorize`,
    token_endpoint: `${issuer}/token`,
    jwks_uri: `${issuer}/keys`,
  };
  let nonce: string | undefined;
  server.on("request", async ({ url = "" }, response) => {
    const { pathname, searchParams: query } = new URL(url, issuer);
    const answer = (body: object): unknown =>
      response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    response.setHeader("connection", "close");
    if (pathname === "/keys") return answer({ keys: [await exportJWK(publicKey)] });
    if (pathname === "/authorize") {
      nonce = query.get("nonce") ?? undefined;
      return response
        .writeHead(302, { location: `${query.get("redirect_uri")}?code=bench&state=${query.get("state")}` })
        .end();
    }
    if (pathname !== "/token") return answer({ issuer, ...endpoints, response_types_supported: ["code"] });
    const claims = { iss: issuer, aud: CLIENT.clientId, sub: "bench", groups: ["staff"], nonce };
    const idToken = new SignJWT(claims).setProtectedHeader({ alg: "RS256" }).setIssuedAt().setExpirationTime("1h");
    return answer({ access_token: "bench", token_type: "Bearer", id_token: await idToken.sign(privateKey) });
  });
  return { issuer, ...CLIENT };
}

/** Plays a client and its browser at a gateway that hosts the sign-in. Returns the access token. */
export async function signInAt(base: string): Promise<string> {
  const json = async (url: string, init?: RequestInit): Promise<Record<string, string>> =>
    (await fetch(url, init)).json() as never;
  const metadata = await json(`${base}/.well-known/oauth-authorization-server`);
  const { client_id = "" } = await json(`${metadata.registration_endpoint}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ redirect_uris: [REDIRECT], token_endpoint_auth_method: "none" }),
  });
  const code_verifier = "v".repeat(43);
  const common = { client_id, redirect_uri: REDIRECT, resource: `${base}/mcp` };
  const challenge = { code_challenge: hash("sha256", code_verifier, "base64url"), code_challenge_method: "S256" };
  let url = new URL(
    `${metadata.authorization_endpoint}?${new URLSearchParams({ ...common, ...challenge, response_type: "code" })}`,
  );
  const cookies = new Map<string, string>();
  for (let body: URLSearchParams | undefined; !url.href.startsWith(REDIRECT);) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const line of response.headers.getSetCookie()) cookies.set(line.replace(/=.*/, ""), line.replace(/;.*/, ""));
    const [location, page] = [response.headers.get("location"), await response.text()];
    const csrf = /name="csrf" value="(.*?)"/.exec(page)?.[1];
    ok(location ?? csrf, page);
    url = new URL(location ?? url, url);
    body = csrf ? new URLSearchParams({ csrf, answer: "allow" }) : undefined;
  }
  const grant = {
    ...common,
    code_verifier,
    grant_type: "authorization_code",
    code: url.searchParams.get("code") ?? "",
  };
  const tokens = await json(`${metadata.token_endpoint}`, { method: "POST", body: new URLSearchParams(grant) });
  ok(tokens.access_token, JSON.stringify(tokens));
  return tokens.access_token;
}
