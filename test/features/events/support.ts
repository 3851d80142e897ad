import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import {
  EventsClientExtension,
  type EventsClientOptions,
  type SubscribeOptions,
} from "@modelcontextprotocol/client/ext/events";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { eventsServer } from "../../fixtures/events-server.js";
import { connectModern, defer, type Gateway, type ModernOptions } from "../../support/index.ts";

export const EVENTS = "io.modelcontextprotocol/events";
export const RECEIVED = "mail__email.received";

/** Returns the origin. */
export async function listenOnLoopback(handle: RequestListener) {
  const server = createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The config entry of fixtures/events-server.js. On stdio, `options` must be JSON. */
export async function mailServer(options: object = {}, transport: "stdio" | "http" = "http") {
  const fixture = fileURLToPath(new URL("../../fixtures/events-server.js", import.meta.url));
  if (transport === "stdio") return { command: process.execPath, args: [fixture, JSON.stringify(options)] };
  const handler = createMcpHandler(eventsServer(options), { legacy: "reject" });
  return { url: `${await listenOnLoopback(toNodeHandler(handler))}/mcp` };
}

export async function connectEvents(gateway: Gateway, options: ModernOptions & EventsClientOptions = {}) {
  const events = new EventsClientExtension({ pollIntervalFloorMs: 10, webhook: options.webhook });
  const client = await connectModern(gateway, { ...options, extensions: [events] });
  const call = async (name: string, args = {}) =>
    JSON.parse((await client.callTool({ name, arguments: args })).content[0].text);
  return {
    client,
    events,
    /** Each listed event type's modes, by its name. */
    listed: async () => Object.fromEntries((await events.list()).events.map(({ name, delivery }) => [name, delivery])),
    emit: (event: object, server = "mail") => call(`${server}__emit`, event),
    subscriptions: () => call("mail__subscriptions"),
    async subscribe(given: Partial<SubscribeOptions>) {
      const subscription = await events.subscribe({ name: RECEIVED, ...given });
      const iterator = subscription[Symbol.asyncIterator]();
      return { cancel: () => subscription.cancel(), next: async () => (await iterator.next()).value };
    },
  };
}
