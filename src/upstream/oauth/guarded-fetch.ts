import { BlockList, isIP } from "node:net";
import type { FetchLike } from "@modelcontextprotocol/client";
import { request } from "undici";
import { dispatcherFor } from "../../config/proxy.ts";
import type { HttpLaunch } from "../../config/types.ts";
import { messageOf } from "../../protocol/errors.ts";
import { timeoutSignal } from "../../util/timeout.ts";

const TIMEOUT_MS = 20_000;
const LARGEST_REPLY = 1024 * 1024;

/** A server's settings. `signal` ends the requests that are made for it. */
export type Remote = HttpLaunch & { signal?: AbortSignal };

function networks(...subnets: string[]): (url: URL) => boolean {
  const list = new BlockList();
  const family = (address: string): "ipv4" | "ipv6" => (address.includes(":") ? "ipv6" : "ipv4");
  for (const [address = "", bits] of subnets.map((subnet) => subnet.split("/"))) {
    list.addSubnet(address, Number(bits), family(address));
  }
  return ({ hostname }) => {
    const address = /(^|\.)localhost\.?$/.test(hostname) ? "127.0.0.1" : hostname.replace(/^\[|\]$/g, "");
    return isIP(address) !== 0 && list.check(address, family(address));
  };
}

const isLoopback = networks("127.0.0.0/8", "::1/128");
const isInternal = networks(
  ...["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"],
  ...["::/128", "fc00::/7", "fe80::/10"],
);

/**
 * Refuses an address that a server named, unless it is at an origin in the config, or on https and not internal.
 * Names are not resolved: whatever one leads to must hold its certificate. A server on loopback may name loopback.
 */
function checkAddress(address: string | URL, { url, oauth }: HttpLaunch): URL {
  const target = new URL(address);
  const chosen = [url, ...(oauth?.issuer ? [oauth.issuer] : [])].map((each) => new URL(each));
  const allowed =
    chosen.some(({ origin }) => origin === target.origin) ||
    (isLoopback(target) ? chosen.some(isLoopback) : target.protocol === "https:" && !isInternal(target));
  if (allowed && /^https?:$/.test(target.protocol)) return target;
  const place = `${target.protocol}//${target.host}`;
  throw new Error(`The login leads to ${place}, which is not a public https address. To trust it, set oauth.issuer.`);
}

/** An authorization server is sent passwords and secrets, so not even the config can put it on plain http. */
export function checkAuthorizationAddress(address: string, launch: HttpLaunch): void {
  const target = checkAddress(address, launch);
  if (target.protocol === "https:" || isLoopback(target)) return;
  throw new Error(`The login leads to ${target.origin}, which is not on https. Only loopback may use plain http.`);
}

/** A `fetch` for the SDK: checked addresses, the gateway's proxies, no redirects of its own, bounded time and size. */
export function guardedFetch(launch: Remote): FetchLike {
  return async (address, init = {}) => {
    const url = checkAddress(address, launch);
    // These requests are rare, so each has its own connection, and none outlives it.
    const dispatcher = dispatcherFor(process.env);
    try {
      const reply = await request(url, {
        dispatcher,
        method: init.method ?? "GET",
        headers: { "user-agent": "manifold", ...Object.fromEntries(new Headers(init.headers)) },
        body: init.body?.toString(),
        signal: AbortSignal.any([timeoutSignal(TIMEOUT_MS), ...(launch.signal ? [launch.signal] : [])]),
      });
      const headers = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
      const parts: Buffer[] = [];
      let size = 0;
      // An event stream never ends, and only its status matters.
      if (/^text\/event-stream/i.test(String(reply.headers["content-type"])))
        reply.body.on("error", () => {}).destroy();
      else {
        for await (const part of reply.body) {
          size += part.length;
          if (size > LARGEST_REPLY) throw new Error("The reply is larger than 1 MiB.");
          parts.push(part);
        }
      }
      return new Response(size > 0 ? Buffer.concat(parts) : null, { status: reply.statusCode, headers });
    } catch (thrown) {
      throw new Error(`The request to ${url.origin} failed: ${messageOf(thrown)}`);
    } finally {
      await dispatcher.destroy();
    }
  };
}
