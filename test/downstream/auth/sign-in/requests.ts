// OAuth requests by hand, for what the SDK's client would never send.
import { hash } from "node:crypto";
import { bearer, initializeRequest, post } from "../../../support/index.ts";
import { type PersonsClient, type serveWithSignIn, Visitor } from "../../../support/sign-in.ts";

export type Site = Awaited<ReturnType<typeof serveWithSignIn>>;
type Fields = Record<string, string>;

export const REDIRECT = "http://127.0.0.1/callback";
export const VERIFIER = "v".repeat(43);

const answerOf = async (response: Response) =>
  ({ status: response.status, ...((await response.json()) as object) }) as { status: number } & Fields;

export const statusWith = async ({ url }: Site, token: string) =>
  (await post(url, initializeRequest(), bearer(token))).status;

export const audited = ({ sandbox }: Site, type: string) =>
  sandbox
    .auditFiles()
    .flat()
    .filter((record) => record.type === type);

export async function register({ base }: Site, metadata: object = {}) {
  const body = JSON.stringify({ redirect_uris: [REDIRECT], token_endpoint_auth_method: "none", ...metadata });
  return answerOf(
    await fetch(`${base}/oauth/register`, { method: "POST", headers: { "content-type": "application/json" }, body }),
  );
}

export function authorizationUrl({ base }: Site, fields: Fields) {
  const pkce = { code_challenge: hash("sha256", VERIFIER, "base64url"), code_challenge_method: "S256" };
  return `${base}/oauth/authorize?${new URLSearchParams({ response_type: "code", redirect_uri: REDIRECT, ...pkce, ...fields })}`;
}

/** Goes as far as the client's redirect URI, or as the page that stops it. */
export async function authorize(site: Site, fields: Fields, browser = new Visitor("alice")) {
  const isClients = ({ href }: URL) => ![site.base, site.idp.oidc.issuer].some((own) => href.startsWith(`${own}/`));
  const { url, ...page } = await browser.visit(authorizationUrl(site, fields), isClients);
  return { ...page, url, answer: Object.fromEntries(url.searchParams) };
}

export async function token({ base }: Site, fields: Fields) {
  return answerOf(await fetch(`${base}/oauth/token`, { method: "POST", body: new URLSearchParams(fields) }));
}

export const redeem = (site: Site, fields: Fields) =>
  token(site, { grant_type: "authorization_code", code_verifier: VERIFIER, redirect_uri: REDIRECT, ...fields });

/** Keeps the new tokens, if there are any. */
export async function refresh(site: Site, client: PersonsClient, fields: Fields = {}) {
  const own = {
    client_id: String(client.clientInformation()?.client_id),
    refresh_token: String(client.tokens()?.refresh_token),
  };
  const answer = await token(site, { grant_type: "refresh_token", ...own, ...fields });
  const { access_token, refresh_token, token_type } = answer;
  if (access_token) client.saveTokens({ ...client.tokens(), access_token, refresh_token, token_type });
  return answer;
}
