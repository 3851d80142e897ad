// Clients' OAuth settings, as our `oauth` setting. config/client-keys.ts restates the keys that only differ in spelling.

import { isMapping, mappingOf } from "../../util/mapping.ts";
import { type Entry, listOf, without } from "./dialects.ts";
import { NotPortable } from "./references.ts";

/** The gateway takes these from the authorization server's metadata. */
const ENDPOINTS = ["authorizationUrl", "tokenUrl", "registrationUrl"];
/** Gemini CLI's own checks of the authorization server. The gateway makes its own. */
const CHECKS = ["authorizationResponseIssParameterSupported", "allowPrivateNetwork"];
const LOOPBACK = /^http:\/\/(localhost|127\.0\.0\.1|\[::1\])([:/?]|$)/i;
/** For a client that takes any free port, which RFC 8252 allows on loopback. `redirectUri` has to name one. */
const SOME_PORT = "7777";

/** `usualRedirect` is where the client has a pre-registered OAuth client's login sent, unless the entry says. */
export function convertSignIn(written: Entry, usualRedirect?: string): Entry {
  const { auth, authProviderType = "dynamic_discovery", ...entry } = written;
  if (authProviderType !== "dynamic_discovery")
    throw new NotPortable(`It signs in with ${authProviderType}, which only Gemini CLI can do.`);
  if (isMapping(auth) && !entry.oauth) return { ...entry, oauth: fromCursor(auth) };
  const { oauth } = entry;
  if (!isMapping(oauth) || oauth.enabled === "false") return { ...entry, auth };
  return { ...entry, auth, oauth: withRedirect(withIssuer(fromGemini(oauth)), usualRedirect) };
}

/** The endpoints that a client's entry gives by hand, and that are not carried over. */
export function endpointsIn(written: unknown): string[] {
  return ENDPOINTS.filter((key) => mappingOf(mappingOf(written).oauth)[key]);
}

/** Gives a loopback URI a port if it has none. Not by `URL`, which would change the text that was registered. */
export function withPort(uri: string, port: unknown = SOME_PORT): string {
  return uri.replace(LOOPBACK, (found, host, next) => (next === ":" ? found : `http://${host}:${port}${next}`));
}

function fromCursor({ CLIENT_ID, CLIENT_SECRET, ...rest }: Entry): Entry {
  return { clientId: CLIENT_ID || undefined, clientSecret: CLIENT_SECRET || undefined, ...rest };
}

function fromGemini({ audiences, tokenParamName, ...rest }: Entry): Entry {
  if (listOf(audiences).length > 0)
    throw new NotPortable("Its login asks for oauth.audiences. The gateway asks only for the server's own address.");
  if (tokenParamName)
    throw new NotPortable("It takes its token in the URL (oauth.tokenParamName). The gateway sends it in a header.");
  return Object.fromEntries(Object.entries(without(rest, [...ENDPOINTS, ...CHECKS])).filter(([, one]) => one !== ""));
}

/** Claude Code and opencode name the authorization server by the address of its metadata. */
function withIssuer({ authServerMetadataUrl, auth_server_metadata_url, ...oauth }: Entry): Entry {
  const url = authServerMetadataUrl ?? auth_server_metadata_url;
  if (!url) return oauth;
  const issuer = String(url).replace(/\/\.well-known\/(oauth-authorization-server|openid-configuration)/, "");
  if (issuer === url) throw new NotPortable("Its authorization server's metadata is not at a well-known address.");
  return { issuer, ...oauth };
}

function withRedirect(settings: Entry, usual: string | undefined): Entry {
  const { redirect_uri, redirectUri = redirect_uri, callback_port, callbackPort = callback_port, ...oauth } = settings;
  if (redirectUri) {
    const uri = String(redirectUri);
    // The gateway listens on loopback alone. `init` names the URI that the OAuth client must allow instead.
    const usable = LOOPBACK.test(uri) || uri.startsWith("${");
    return usable ? { ...oauth, redirectUri: withPort(uri, callbackPort) } : { ...oauth, callbackPort };
  }
  // opencode 2, which writes `client_id`, has the same redirect URI as the gateway.
  if (!usual || !oauth.clientId) return { ...oauth, callbackPort };
  return { ...oauth, redirectUri: withPort(callbackPort ? usual.replace(/:\d+/, "") : usual, callbackPort) };
}
