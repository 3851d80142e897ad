import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Caller } from "../../protocol/client.ts";

export interface AccountSite {
  gateway: Gateway;
  /** Where the browser believes the gateway to be, with any path prefix. */
  baseUrl(request: FastifyRequest): string;
  /**
   * The person whom this browser is signed in as, if they may still use the gateway. Otherwise it answers the request,
   * with a redirect to the hosted sign-in that leads back here or with a refusal, and resolves to nothing.
   */
  personAt(request: FastifyRequest, reply: FastifyReply): Promise<Caller | undefined>;
}

/** The pages under /accounts, where a person links and unlinks their own accounts. */
export function mountAccountPages(_app: FastifyInstance, _site: AccountSite): void {}
