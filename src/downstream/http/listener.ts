import { lookup } from "node:dns";
import { once } from "node:events";
import { createServer, maxHeaderSize, type RequestListener, type Server } from "node:http";
import { createServer as createSecureServer, Server as SecureServer } from "node:https";
import { type AddressInfo, createServer as createTcpServer, type Server as TcpServer } from "node:net";
import { promisify } from "node:util";
import type { Config } from "../../config/types.ts";

const LIMITS = {
  /** How long a client may take to send a request, so that a trickle cannot hold a connection for ever. */
  requestTimeout: 300_000,
  /** A balancer must be the one to close an idle connection, or its next request may meet a closed one. Some keep them 10 minutes. */
  keepAliveTimeout: 620_000,
  /** A token that lists 200 groups by name passes Node's own 16 KiB. A higher `--max-http-header-size` still counts. */
  maxHeaderSize: Math.max(maxHeaderSize, 64 * 1024),
};

export function createListener(tls: Config["http"]["tls"], handler: RequestListener): Server {
  return tls ? createSecureServer({ ...LIMITS, ...tls }, handler) : createServer(LIMITS, handler);
}

/** Node listens at a name's first address only, and a client may try another. Their connections all go to `server`. */
export async function listenAtOtherAddresses(server: Server, host: string): Promise<TcpServer[]> {
  const { address: first, port } = server.address() as AddressInfo;
  const socketOptions = { allowHalfOpen: !(server instanceof SecureServer), noDelay: true };
  const others = (await promisify(lookup)(host, { all: true }))
    .filter(({ address }) => address !== first)
    .map(({ address }) =>
      createTcpServer(socketOptions, (socket) => server.emit("connection", socket)).listen(port, address),
    );
  // A hosts file may name ::1 where IPv6 is turned off.
  await Promise.allSettled(others.map((other) => once(other, "listening")));
  return others;
}
