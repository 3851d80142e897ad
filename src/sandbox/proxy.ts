// A sandbox's only way out. The library's manager has one list of hosts for a process, so its parts are used instead.
import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import { join } from "node:path";
import { matchesDomainPatternWithPort } from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { createHttpProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/http-proxy.js";
import {
  canonicalizeHost,
  isValidHost,
  resolveParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { createResolvedAddressGuard } from "@anthropic-ai/sandbox-runtime/dist/sandbox/resolved-address-guard.js";
import { createSocksProxyServer } from "@anthropic-ai/sandbox-runtime/dist/sandbox/socks-proxy.js";

const MOST_CONNECTIONS = 512;

function proxies(hosts: string[], proxyAuthToken?: string): [http: Server, socks: Server] {
  const parentProxy = resolveParentProxy();
  const options = {
    filter(port: number, host: string): boolean {
      if (!isValidHost(host)) return false;
      const name = canonicalizeHost(host) ?? host;
      if (hosts.some((pattern) => matchesDomainPatternWithPort(name, port, pattern))) return true;
      console.error(`The sandbox refused ${name}:${port}, which is not in sandbox.network.`);
      return false;
    },
    // A listed name must not lead to loopback or a link-local address.
    lookupFor: createResolvedAddressGuard({ allowedDomains: hosts }).lookupFor,
    ...(parentProxy && { parentProxy }),
    ...(proxyAuthToken && { proxyAuthToken }),
  };
  const socks = createSocksProxyServer(options);
  const servers: [Server, Server] = [
    createHttpProxyServer(options),
    createServer((socket) => socks.handleConnection(socket.on("error", () => {}))),
  ];
  for (const server of servers) server.maxConnections = MOST_CONNECTIONS;
  return servers;
}

/** `stop` ends the listening. */
export async function proxyOnSockets(
  hosts: string[],
  folder: string,
  stop: AbortSignal,
): Promise<{ httpSocketPath: string; socksSocketPath: string }> {
  const [http, socks] = proxies(hosts);
  const [httpSocketPath, socksSocketPath] = [join(folder, "http.sock"), join(folder, "socks.sock")];
  await once(http.listen({ path: httpSocketPath, signal: stop }), "listening");
  await once(socks.listen({ path: socksSocketPath, signal: stop }), "listening");
  return { httpSocketPath, socksSocketPath };
}

/** Any local process can reach a port, hence the token. */
export async function proxyOnPorts(
  hosts: string[],
  stop: AbortSignal,
): Promise<{ httpProxyPort: number; socksProxyPort: number; proxyAuthToken: string }> {
  const proxyAuthToken = crypto.randomUUID();
  const [http, socks] = proxies(hosts, proxyAuthToken);
  const portOf = async (server: Server): Promise<number> => {
    await once(server.listen({ host: "127.0.0.1", port: 0, signal: stop }), "listening");
    return (server.address() as AddressInfo).port;
  };
  return { httpProxyPort: await portOf(http), socksProxyPort: await portOf(socks), proxyAuthToken };
}
