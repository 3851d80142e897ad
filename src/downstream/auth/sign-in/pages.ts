import type { ErrorOut } from "oidc-provider";
import { isLoopback } from "../../../config/schema/values.ts";
import { html, PAGE_HEADERS, page } from "../../../util/html.ts";

const REGISTER_AGAIN = "Remove this server's sign-in from your client and connect again, so that it registers anew.";
const ADVICE: Record<string, string> = {
  invalid_redirect_uri: `The client asked to return to an address that it has not registered. ${REGISTER_AGAIN}`,
  invalid_client: `The gateway does not know this client, or cannot read its metadata at a public address. ${REGISTER_AGAIN}`,
};
export const START_AGAIN = "This sign-in has expired, or was begun in another browser. Start it again.";

interface Consent {
  client: { clientId: string; clientName?: string | undefined };
  redirectUri: string;
  issuer: string;
  scopes: string[];
  csrf: string;
}

export function show(
  ctx: { status: number; body: unknown; set(headers: Record<string, string>): void },
  status: number,
  text: string,
): void {
  ctx.status = status;
  ctx.set({ ...PAGE_HEADERS, "x-frame-options": "DENY" });
  ctx.body = text;
}

export function consentPage({ client: { clientId, clientName }, redirectUri, issuer, scopes, csrf }: Consent): string {
  // As parsed, so that a look-alike host shows as punycode.
  const { protocol, hostname, href } = new URL(redirectUri);
  const isLocal = !protocol.startsWith("http") || isLoopback(hostname);
  const publisher = URL.parse(clientId)?.host;
  return page(
    "Allow this client?",
    html`<p><strong><bdi>${clientName ?? "A client with no name"}</bdi></strong> asks to use this gateway's tools as you.
${publisher ? html`It is described by <strong>${publisher}</strong>.` : clientName && "It chose that name itself."}</p>
<p>Your access goes to ${isLocal ? "a program on this computer" : html`<strong>${hostname}</strong>`}, at <code>${href}</code></p>
<p>Next you sign in at ${new URL(issuer).host}, which is asked for: ${scopes.join(", ")}.</p>
<p>Allow it only if you have just asked this client to connect.</p>
<form method="post"><input type="hidden" name="csrf" value="${csrf}">
<button name="answer" value="allow">Allow</button> <button name="answer" value="deny">Deny</button></form>`,
  );
}

export function problemPage(...paragraphs: (string | undefined)[]): string {
  return page("Not signed in", html`${paragraphs.map((text) => text && html`<p>${text}</p>`)}`);
}

export function noAccessPage(who: string, why: string): string {
  return page("No access", html`<p>You are signed in as <strong><bdi>${who}</bdi></strong>.</p><p>${why}</p>`);
}

export function oauthErrorPage({ error, error_description: description }: ErrorOut): string {
  return problemPage(ADVICE[error] ?? "Start the sign-in again from your client.", `${error}: ${description}`);
}
