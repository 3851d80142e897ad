import type { RequestListener } from "node:http";
import { BlockList, isIP } from "node:net";
import { CLIENT_ADDRESS } from "../../protocol/call.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { PEER_HEADER } from "./router.ts";

const MAX_REMEMBERED = 4096;
const LONGEST_ADDRESS = 64;

export type ProxyTest = (address: string) => boolean;

/** Whether an address is among `http.trustProxy`. Nothing if that is empty. */
export function proxyTest(ranges: readonly string[]): ProxyTest | undefined {
  if (ranges.length === 0) return undefined;
  const familyOf = (address: string) => (isIP(address) === 6 ? "ipv6" : "ipv4");
  const proxies = new BlockList();
  for (const [address = "", bits] of ranges.map((range) => range.split("/"))) {
    if (bits === undefined) proxies.addAddress(address, familyOf(address));
    else proxies.addSubnet(address, Number(bits), familyOf(address));
  }
  const known = new RecentMap<boolean>(MAX_REMEMBERED);
  return (address = "") => {
    if (address.length > LONGEST_ADDRESS) return false;
    if (!known.has(address)) known.set(address, proxies.check(address, familyOf(address)));
    return known.get(address) === true;
  };
}

/**
 * Notes the client's address among a request's headers, in place of any that it claims. It then goes wherever they go,
 * to another replica too. A replica keeps what a peer noted, since its router refuses a false signature.
 */
export function withClientAddress(
  next: RequestListener,
  isProxy: ProxyTest | undefined,
  isReplica: boolean,
): RequestListener {
  return (request, response) => {
    const { headers, socket } = request;
    if (!isReplica || headers[PEER_HEADER] === undefined) {
      let address = socket.remoteAddress ?? "";
      const hops = isProxy && String(headers["x-forwarded-for"] ?? "").split(",");
      while (hops?.length && isProxy?.(address)) address = hops.pop()?.trim() || address;
      headers[CLIENT_ADDRESS] = address;
    }
    next(request, response);
  };
}
