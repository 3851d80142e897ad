import type { McpEndpoint } from "./mcp-endpoint.ts";

/** In a cluster, takes the MCP endpoint's requests and forwards those that belong to another replica. */
export interface EndpointRouter extends Pick<McpEndpoint, "post" | "manage" | "disconnect"> {
  readonly ready: boolean;
  readonly openRequests: number;
  /** Resolves once no other process sends requests here. */
  drain(): Promise<void>;
  close(): Promise<void>;
}

/** On a replica's answer to /readyz: "up" or "down". A peer that cannot reach Redis asks for it. */
export const REDIS_HEADER = "manifold-redis";

/** The header that carries a replica's signature. */
export const PEER_HEADER = "manifold-peer";
