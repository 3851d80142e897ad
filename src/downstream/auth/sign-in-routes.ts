// The addresses of the hosted sign-in. They are always mounted, since a reload may turn it on.
import type { FastifyReply, FastifyRequest } from "fastify";
import { refuse } from "../http/admission.ts";
import type { HttpFrontEnd } from "../http/server.ts";
import type { PageRole } from "./sign-in/context.ts";
import type { BrowserSession } from "./sign-in/index.ts";

const NOT_HOSTED = "This gateway hosts no sign-in. That needs auth.oidc.clientId.";
/** Clients put an issuer's path before or after these. A proxy strips the first kind. */
const METADATA = ["/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"];

export function mountSignIn(front: HttpFrontEnd): void {
  // Before fastify reads the body, which the authorization server does itself.
  const onRequest = (request: FastifyRequest, reply: FastifyReply): void => {
    const { signIn } = front.authenticator;
    if (signIn) void signIn.serve(request, reply);
    else refuse(reply, 404, NOT_HOSTED);
  };
  for (const url of ["/oauth/*", ...METADATA.flatMap((path) => [path, `${path}/*`, `/mcp${path}`])]) {
    front.app.all(url, { config: { access: "anyone" }, onRequest }, () => {});
  }
}

/** Whom the browser is signed in as. Otherwise it answers the request, with the sign-in or with a refusal. */
export async function personAt(
  { authenticator: { signIn } }: HttpFrontEnd,
  request: FastifyRequest,
  reply: FastifyReply,
  role: PageRole = "clients",
): Promise<BrowserSession | undefined> {
  return signIn ? signIn.personAt(request, reply, role) : void refuse(reply, 404, NOT_HOSTED);
}
