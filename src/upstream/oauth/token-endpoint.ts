// One request for tokens, in whichever dialect the authorization server speaks.
import { selectClientAuthMethod } from "@modelcontextprotocol/client";
import * as z from "zod";
import { excerpt } from "../../json/strings.ts";
import { maskKnown } from "../../secrets/mask.ts";
import { checkAuthorizationAddress, guardedFetch, jsonIn, type Remote, type Reply } from "./guarded-fetch.ts";
import type { Login, Tokens } from "./login-store.ts";
import { nameList } from "./metadata.ts";

const EARLY_MS = 30_000;
const SECRET_PARAMETERS = ["code", "code_verifier", "refresh_token", "subject_token"];
const TEMPORARY = /^(server_error|internal_error|temporarily_unavailable|service_unavailable|slow_down|rate_?limit)/;
/** What a server may answer when the client's secret is not where it looks for it. */
const UNKNOWN_CLIENT = ["invalid_client", "unauthorized_client", "invalid_request", "incorrect_client_credentials"];

/** A member that is null, empty or malformed counts as left out. */
export const optionalText = z.string().min(1).optional().catch(undefined);

const replyShape = z
  .object({
    access_token: optionalText,
    refresh_token: optionalText,
    token_type: optionalText,
    expires_in: z.coerce.number().positive().max(1e12).optional().catch(undefined),
    error: optionalText,
    error_description: optionalText,
  })
  .catch({});

export interface TokenRequest extends Pick<Login, "metadata" | "client" | "resource"> {
  parameters: Record<string, string>;
  /** Whether to ask again without `resource` if it is refused: only where the server does not choose the audience. */
  resourceOptional: boolean;
}

interface ClientProof {
  headers?: Record<string, string>;
  parameters?: Record<string, string>;
}

/** A token endpoint's answer without a token. The message holds no secret that was sent, nor a reply that may hold one. */
export class TokenRefusal extends Error {
  readonly status: number;
  /** The OAuth error code, or empty. */
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }

  /** Whether the same request may succeed later. */
  get temporary(): boolean {
    const refused = [400, 401, 403].includes(this.status) || (this.status === 200 && this.code !== "");
    return !refused || TEMPORARY.test(this.code);
  }
}

/** Entra ID refuses a `resource` that is not the API of the scopes, under several error codes. */
export function refusesResource(error: string): boolean {
  return /invalid_target|AADSTS(901002|9010010)\b|invalid_request.*\bresource\b/s.test(error);
}

export async function requestTokens(launch: Remote, request: TokenRequest): Promise<Tokens> {
  checkAuthorizationAddress(request.metadata.token_endpoint, launch);
  let first: TokenRefusal | undefined;
  for (const proof of clientProofs(request)) {
    const answer = await post(launch, request, proof);
    if (!(answer instanceof TokenRefusal)) return answer;
    if (request.resource && refusesResource(answer.message)) {
      if (request.resourceOptional) return requestTokens(launch, { ...request, resource: "" });
      const remedy = "Set oauth.resource to what it expects, or add this line under the server's oauth:";
      throw new Error(`${answer.message} ${remedy}\n\n  resource: none`);
    }
    if (answer.status !== 401 && !UNKNOWN_CLIENT.includes(answer.code)) throw answer;
    first ??= answer;
  }
  throw first;
}

/** Resolves to whether the token was revoked. The endpoint gets the client's secret, so it must be at the issuer's origin or the token endpoint's. */
export async function requestRevocation(
  launch: Remote,
  login: Pick<Login, "metadata" | "client">,
  parameters: Record<string, string>,
): Promise<boolean> {
  const endpoint = optionalText.parse(login.metadata.revocation_endpoint);
  const trusted = [login.metadata.token_endpoint, login.metadata.issuer].map((each) => new URL(each).origin);
  if (!endpoint || !trusted.includes(URL.parse(endpoint)?.origin ?? "")) return false;
  checkAuthorizationAddress(endpoint, launch);
  for (const proof of clientProofs(login)) {
    const { status } = await postForm(launch, endpoint, parameters, proof);
    if (status !== 400 && status !== 401) return status < 300;
  }
  return false;
}

function postForm(launch: Remote, endpoint: string, form: Record<string, string>, proof: ClientProof): Promise<Reply> {
  return guardedFetch(launch, endpoint, {
    headers: { "content-type": "application/x-www-form-urlencoded", accept: "application/json", ...proof.headers },
    body: String(new URLSearchParams({ ...form, ...proof.parameters })),
  });
}

/**
 * The ways to show who the client is, the likeliest first. Metadata lists what the server can do, not what this client
 * was registered with, and servers disagree on whether Basic credentials are percent-encoded.
 */
function clientProofs({ client, metadata }: Pick<Login, "metadata" | "client">): ClientProof[] {
  const { client_id, client_secret } = client;
  const bare = { parameters: { client_id } };
  if (!client_secret) return [bare];
  const inBody = { parameters: { client_id, client_secret } };
  const pairs = new Set([
    `${client_id}:${client_secret}`,
    [client_id, client_secret].map(encodeURIComponent).join(":"),
  ]);
  const basic = [...pairs].map((pair) => ({
    headers: { authorization: `Basic ${Buffer.from(pair).toString("base64")}` },
  }));
  const method = selectClientAuthMethod(client, nameList.parse(metadata.token_endpoint_auth_methods_supported) ?? []);
  if (method === "client_secret_basic") return [...basic, inBody];
  return [...(method === "none" ? [bare] : []), inBody, ...basic];
}

async function post(launch: Remote, request: TokenRequest, proof: ClientProof): Promise<Tokens | TokenRefusal> {
  const { metadata, client, resource, parameters } = request;
  const reply = await postForm(
    launch,
    metadata.token_endpoint,
    { ...parameters, ...(resource && { resource }) },
    proof,
  );
  const fields = fieldsOf(reply);
  const { access_token: access, refresh_token: refresh, token_type: type = "", expires_in: seconds } = fields;
  if (access && reply.status < 300) {
    // Other types are bearer tokens by another name, such as Slack's `user`.
    if (/^(dpop|mac)$/i.test(type)) throw new Error("The token that was issued is not a bearer token.");
    const renewAt = seconds && Date.now() + seconds * 1000 - Math.min(EARLY_MS, seconds * 500);
    return { access, refresh, renewAt };
  }
  // GitHub and Slack send their errors with status 200.
  const { error = "", error_description: description } = fields;
  const said = error
    ? `The authorization server answered ${[error, description ?? []].flat().join(": ")}`
    : `The authorization server's reply (status ${reply.status}) is not an OAuth response.`;
  const basic = proof.headers?.authorization?.slice("Basic ".length);
  const sent = [client.client_secret, basic, ...SECRET_PARAMETERS.map((name) => parameters[name])];
  return new TokenRefusal(reply.status, error, excerpt(maskKnown(said, sent)));
}

/** JSON or a form, whatever the content type says. */
function fieldsOf({ text }: Reply): z.output<typeof replyShape> {
  return replyShape.parse(jsonIn(text) ?? Object.fromEntries(new URLSearchParams(text.trim())));
}
