import type { FeatureContext } from "../../gateway/feature.ts";
import { type CallerLinks, type LinkStatus, statusOf } from "../../upstream/oauth/links/records.ts";
import { serversOf, unlink } from "../../upstream/oauth/links/unlink.ts";

/** A linked account as its owner and admins see it. It holds no secret. */
export interface LinkedAccount {
  server: string;
  email: string | undefined;
  issuer: string;
  linkedAt: string;
  status: LinkStatus;
}

/** One for each entry of the config that uses a link, or under the name that it was linked by if none does. */
export function describeLinks({ config }: FeatureContext, links: CallerLinks["links"]): LinkedAccount[] {
  return Object.entries(links).flatMap(([key, link]) => {
    const { email, linkedAt, login } = link;
    const users = serversOf(key, config.servers).map(({ name }) => name);
    const account = { email, issuer: login.metadata.issuer, linkedAt, status: statusOf(link) };
    return users.length > 0
      ? users.map((server) => ({ server, ...account }))
      : { server: link.server, ...account, status: "ended" };
  });
}

/** Resolves to nothing if the caller has no such link. */
export function unlinkAccount(
  gateway: FeatureContext,
  who: string,
  server: string,
  admin?: string,
): ReturnType<typeof unlink> {
  const { accounts } = gateway.operator;
  const owner = accounts.ownerOf(who);
  return unlink(accounts.records, { owner, name: server, servers: gateway.config.servers }, () => {
    gateway.audit.event("unlink", { caller: who, server, admin });
    return accounts.reload(owner);
  });
}
