import type { FileSettings } from "./schema/file.ts";
import { isSecureUrl } from "./schema/values.ts";
import type { Section } from "./section.ts";
import type { Config } from "./types.ts";

/** Reads the certificate and its key as part of the config, so that renewing them is a reload like any other. */
export function readHttp(section: Section, { tls, ...http }: FileSettings["http"]): Config["http"] {
  if (!tls) return http;
  const [cert, key] = (["cert", "key"] as const).map((name) =>
    section.source.read(tls[name], section.offsetOf(["http", "tls", name])),
  );
  if (cert === undefined || key === undefined) return http;
  try {
    // The first check also finds an empty file, and a key of another type than the certificate's.
    const { X509Certificate, createPrivateKey } = process.getBuiltinModule("node:crypto");
    if (!new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) {
      section.report(["http", "tls", "key"], "is not the key of this certificate.");
    } else process.getBuiltinModule("node:tls").createSecureContext({ cert, key });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    section.report(["http", "tls"], `needs a certificate and an unencrypted key, both in PEM form (${code}).`);
  }
  return { ...http, tls: { cert, key } };
}

/** What the hosted sign-in lacks in `http`, if anything. */
export function signInProblem({ auth, http: { publicUrl } }: Pick<Config, "auth" | "http">): string | undefined {
  if (auth === "none" || !auth.oidc?.clientId || (publicUrl && isSecureUrl(publicUrl))) return undefined;
  return (
    "auth.oidc.clientId needs http.publicUrl. Set it to the https:// address at which people reach the gateway " +
    "(http:// on loopback), and register that address with /oauth/callback as the redirect URI at the provider."
  );
}

/** `http.publicUrl` may be written with or without the final `/mcp`. */
export function baseOf(publicUrl: string): string {
  const { origin, pathname } = new URL(publicUrl);
  return origin + pathname.replace(/(\/mcp)?\/?$/, "");
}
