import type { HttpLaunch, ServerConfig } from "../../../config/types.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { log } from "../../../telemetry/log.ts";
import { type Link, type LinkRecords, linkable, serverKey } from "./records.ts";

/** The config's entries that use a link. A server may have been renamed or removed since it was linked. */
export function serversOf(key: string, servers: readonly ServerConfig[]): ServerConfig[] {
  return servers.filter((server) => {
    const launch = linkable(server);
    return launch && serverKey(launch) === key;
  });
}

/**
 * Removes a caller's links to the server of this name, runs `removed`, and then asks the provider to revoke their tokens.
 * Resolves to nothing if there was none.
 */
export async function unlink(
  records: LinkRecords,
  { owner, name, servers }: { owner: string; name: string; servers: readonly ServerConfig[] },
  removed?: () => Promise<void>,
): Promise<{ revoked: boolean } | undefined> {
  const gone: [ServerConfig | undefined, Link][] = [];
  for (const [key, { server: linkedAs }] of Object.entries(await records.all(owner))) {
    const users = serversOf(key, servers);
    const server = users.find((each) => each.name === name);
    const link =
      (server || (users.length === 0 && linkedAs === name)) && (await records.change(owner, key, () => undefined));
    if (link) gone.push([server, link]);
  }
  if (gone.length === 0) return undefined;
  await removed?.();
  const revoked = await Promise.all(gone.map(([server, link]) => revokeAt(server && linkable(server), link)));
  return { revoked: revoked.every(Boolean) };
}

/** Resolves to whether the provider revoked the link's tokens. */
export async function revokeAt(
  configured: HttpLaunch | undefined,
  { login, server }: Pick<Link, "login" | "server">,
): Promise<boolean> {
  const { revoke } = await import("../grants.ts");
  const launch = configured ?? { kind: "http", type: "auto", url: login.metadata.issuer, headers: {} };
  return revoke(launch, login).catch((error) => {
    log.warn(`An unlinked account's tokens could not be revoked: ${messageOf(error)}`, { server });
    return false;
  });
}
