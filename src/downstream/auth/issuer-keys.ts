import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey } from "jose";
import { fetch, type Response } from "undici";
import { dispatcherFor } from "../../config/proxy.ts";
import { isSecureUrl } from "../../config/schema/values.ts";
import { messageOf } from "../../protocol/errors.ts";

/** A token that no known key has signed makes us ask the issuer again, but no more often than this. */
const COOLDOWN_MS = 2000;

/** The issuer's keys could not be fetched, which says nothing about the token. */
export class IssuerUnavailable extends Error {}

type Get = (url: string) => Promise<Response>;

export interface IssuerKeys {
  /** Finds the key that signed a token. */
  find: JWTVerifyGetKey;
  /** Fetches the keys again, unless it has just done so. Returns whether it did. */
  refresh(): Promise<boolean>;
  /** Aborts a fetch that is under way, and closes the connections. */
  close(): Promise<void>;
}

/** Nothing is fetched until a key is needed. */
export function issuerKeys(issuer: string): IssuerKeys {
  const dispatcher = dispatcherFor(process.env);
  let fetchedAt = 0;
  let failure: IssuerUnavailable | undefined;
  const keys = createRemoteJWKSet(new URL(issuer), {
    cooldownDuration: COOLDOWN_MS,
    // Discovery is part of each fetch, so that the issuer may move its keys as well as rotate them.
    [customFetch]: async (_, { signal }) => {
      // jose cools down only after a success, so in an outage every request would reach the issuer.
      if (failure && Math.abs(Date.now() - fetchedAt) < COOLDOWN_MS) throw failure;
      fetchedAt = Date.now();
      const get: Get = (url) => fetch(url, { signal, dispatcher, redirect: "manual" });
      const response = await get(await discover(issuer, get));
      if (response.ok) return response as globalThis.Response;
      await response.body?.cancel();
      throw new Error(`Its jwks_uri answered ${response.status}.`);
    },
  });
  function rethrow(error: Error): never {
    if (error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWKSMultipleMatchingKeys) throw error;
    failure = new IssuerUnavailable(messageOf(error.cause ?? error));
    throw failure;
  }
  return {
    find: (header, token) => keys(header, token).catch(rethrow),
    refresh: async () => !keys.coolingDown && keys.reload().then(() => true, rethrow),
    close: () => dispatcher.destroy(),
  };
}

/** The URL of the keys, by OpenID discovery or else RFC 8414. */
async function discover(issuer: string, get: Get): Promise<string> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  const places = [`${path}/.well-known/openid-configuration`, `/.well-known/oauth-authorization-server${path}`];
  const answers: string[] = [];
  for (const place of places) {
    const response = await get(origin + place);
    if (response.ok) return keysUrlIn((await response.json()) as Record<string, unknown>, issuer);
    await response.body?.cancel();
    answers.push(`${place} answered ${response.status}`);
  }
  throw new Error(answers.join(", and "));
}

function keysUrlIn({ issuer: named, jwks_uri: url }: Record<string, unknown>, issuer: string): string {
  if (named !== issuer) throw new Error(`It calls itself ${JSON.stringify(named)}, and auth.oidc.issuer must match.`);
  if (typeof url !== "string" || !isSecureUrl(url)) throw new Error("Its metadata has no https jwks_uri.");
  return url;
}
