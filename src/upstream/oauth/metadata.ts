// An authorization server's metadata (RFC 8414), and which document is to be believed.
import { buildDiscoveryUrls } from "@modelcontextprotocol/client";
import * as z from "zod";
import { checkAuthorizationAddress, fetchDocument, type Remote } from "./guarded-fetch.ts";
import { isSameIssuer } from "./issuer.ts";

const address = z.string().refine((text) => URL.canParse(text));
/** A list that is null or malformed counts as left out. */
export const nameList = z.array(z.string()).optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);

/** Only what the gateway uses is checked: providers leave out members that the standards require. */
const metadataShape = z.looseObject({
  issuer: address,
  token_endpoint: address,
  authorization_endpoint: address.optional().catch(undefined),
  registration_endpoint: address.optional().catch(undefined),
  scopes_supported: nameList,
  code_challenge_methods_supported: nameList,
  token_endpoint_auth_methods_supported: nameList,
  client_id_metadata_document_supported: flag,
  authorization_response_iss_parameter_supported: flag,
});

export type Metadata = z.output<typeof metadataShape>;

export function noMetadata(issuer: string): string {
  return `${issuer} publishes no OAuth metadata. Set oauth.issuer, or send a key in headers.`;
}

/** The metadata that an issuer publishes under its own name. */
export async function describeIssuer(launch: Remote, issuer: string): Promise<Metadata> {
  const metadata = await ownMetadata(launch, issuer);
  if (!metadata) throw new Error(noMetadata(issuer));
  return metadata;
}

/**
 * The metadata for a login to a server that names `named`, if there is any. Some providers publish it at one address
 * under the name of another, and that name in `oauth.issuer` accepts it. Any server can claim a name, so the claim
 * never takes a secret, or a code that the issuer's own page gave out, to another origin.
 */
export async function metadataForLogin(launch: Remote, named: string): Promise<Metadata | undefined> {
  const { issuer = named, clientSecret } = launch.oauth ?? {};
  if (isSameIssuer(issuer, named)) return ownMetadata(launch, issuer);
  try {
    return await describeIssuer(launch, issuer);
  } catch (thrown) {
    const claimed = await findMetadata(launch, named, issuer).catch(() => undefined);
    if (!claimed || !isSameIssuer(claimed.issuer, issuer)) throw thrown;
    const { authorization_endpoint: page, token_endpoint: token, registration_endpoint: registration } = claimed;
    const isSafe = clientSecret
      ? [page, token, registration].every((each) => !each || isUnder(issuer, each))
      : shareOrigin(issuer, token) || shareOrigin(named, page, token);
    if (isSafe) return claimed;
    throw thrown;
  }
}

/** Tenants share an origin. An escape or a `;` could be read as a way out of the path. */
function isUnder(issuer: string, endpoint: string): boolean {
  const base = new URL(issuer).pathname.replace(/\/?$/, "/");
  const { pathname } = new URL(endpoint);
  return shareOrigin(issuer, endpoint) && pathname.startsWith(base) && !/[%;]/.test(pathname.slice(base.length));
}

function shareOrigin(...addresses: (string | undefined)[]): boolean {
  return new Set(addresses.flatMap((each) => (each ? new URL(each).origin : []))).size === 1;
}

export async function ownMetadata(launch: Remote, issuer: string): Promise<Metadata | undefined> {
  const metadata = await findMetadata(launch, issuer, issuer);
  if (!metadata || isSameIssuer(metadata.issuer, issuer)) return metadata;
  throw new Error(
    `The metadata of ${issuer} names another issuer. If you trust the one below for this server, put this line ` +
      `under its oauth and try again:\n\n  issuer: ${JSON.stringify(metadata.issuer)}`,
  );
}

/** The first document of `location` that names `issuer`, or else the first that names any. */
async function findMetadata(launch: Remote, location: string, issuer: string): Promise<Metadata | undefined> {
  checkAuthorizationAddress(location, launch);
  let other: Metadata | undefined;
  let outage: Error | undefined;
  for (const place of placesOf(location)) {
    const { status, body } = await fetchDocument(launch, place);
    if (status >= 500 || status === 429) outage ??= new Error(`${place} answered ${status}. Try again later.`);
    const metadata = metadataShape.safeParse(body).data;
    if (!metadata) continue;
    // Entra ID's documents for all tenants have a placeholder where `common` or `organizations` stands.
    const tenant = new URL(location).pathname.split("/")[1] ?? "";
    metadata.issuer = metadata.issuer.replace("{tenantid}", () => tenant);
    if (isSameIssuer(metadata.issuer, issuer)) return metadata;
    other ??= metadata;
  }
  if (outage && !other) throw outage;
  return other;
}

/** The specification's places, then Okta's, then the root, where servers of 2025-03-26 have it. */
function placesOf(issuer: string): Set<string> {
  const { origin, pathname } = new URL(issuer);
  const bases = [origin + pathname.replace(/\/$/, ""), origin];
  return new Set([
    ...buildDiscoveryUrls(issuer).map(({ url }) => url.href),
    ...bases.map((base) => `${base}/.well-known/oauth-authorization-server`),
  ]);
}
