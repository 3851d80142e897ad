import { BlockList, isIP } from "node:net";
import { fetch } from "undici";
import { dispatcherFor } from "../../config/proxy.ts";
import type { HttpLaunch } from "../../config/types.ts";
import { MODERN_VERSION } from "../../protocol/eras.ts";
import { messageOf } from "../../protocol/errors.ts";
import { timeoutSignal } from "../../util/timeout.ts";

const TIMEOUT_MS = 20_000;
const LARGEST_REPLY = 1024 * 1024;
const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 307, 308];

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

export interface Reply {
  status: number;
  headers: Pick<Headers, "get">;
  text: string;
}

interface Request {
  headers: Record<string, string>;
  /** Makes it a POST. */
  body?: string | undefined;
}

/** A request with checked addresses, the gateway's proxies, and bounded time and size. It stays at its origin. */
export function guardedFetch(launch: Remote, address: string, request: Request): Promise<Reply> {
  return follow(launch, address, request, (target) => target.origin === new URL(address).origin);
}

/** Gets public JSON, if that is what is there. The request holds no credential, so it may be sent on to another origin. */
export async function fetchDocument(launch: Remote, address: string): Promise<{ status: number; body: unknown }> {
  const headers = { accept: "application/json", "mcp-protocol-version": MODERN_VERSION };
  const { status, text } = await follow(launch, address, { headers }, (target) => {
    return target.protocol === "https:" || target.protocol === new URL(address).protocol;
  });
  return { status, body: status < 300 ? jsonIn(text) : undefined };
}

/** Undefined if it is not JSON. The parser's own message would quote it. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function follow(
  launch: Remote,
  address: string,
  request: Request,
  mayGoTo: (target: URL) => boolean,
): Promise<Reply> {
  let url = new URL(address);
  for (let redirects = 0; ; redirects++) {
    const reply = await send(launch, checkAddress(url, launch), request);
    const location = REDIRECTS.includes(reply.status) && reply.headers.get("location");
    const target = location && URL.parse(location, url.href);
    if (!target || !mayGoTo(target) || redirects === MAX_REDIRECTS) return reply;
    url = target;
  }
}

async function send(launch: Remote, url: URL, { headers, body }: Request): Promise<Reply> {
  // These requests are rare, so each has its own connection, and none outlives it.
  const dispatcher = dispatcherFor(process.env);
  try {
    const reply = await fetch(url.origin + url.pathname + url.search, {
      dispatcher,
      method: body === undefined ? "GET" : "POST",
      headers: { "user-agent": "manifold", ...headers },
      body,
      redirect: "manual",
      signal: AbortSignal.any([timeoutSignal(TIMEOUT_MS), ...(launch.signal ? [launch.signal] : [])]),
    });
    const parts: Uint8Array[] = [];
    let size = 0;
    // An event stream never ends, and only its status matters.
    if (/^text\/event-stream/i.test(reply.headers.get("content-type") ?? "")) await reply.body?.cancel();
    else {
      for await (const part of reply.body ?? []) {
        size += part.length;
        if (size > LARGEST_REPLY) throw new Error("The reply is larger than 1 MiB.");
        parts.push(part);
      }
    }
    return { status: reply.status, headers: reply.headers, text: new TextDecoder().decode(Buffer.concat(parts)) };
  } catch (thrown) {
    throw new Error(`The request to ${url.origin} failed: ${messageOf((thrown as Error).cause ?? thrown)}`);
  } finally {
    await dispatcher.destroy();
  }
}
