import { lookup } from "node:dns/promises";
import { BlockList, type LookupFunction } from "node:net";
import { Agent, fetch, type RequestInit } from "undici";
import { dispatcherFor } from "../../../config/proxy.ts";

/** IANA's special-purpose ranges, and multicast. An IPv4 address that is mapped into IPv6 counts as IPv4. */
const NOT_PUBLIC = new BlockList();
for (const range of [
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24",
  "192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
  "::/96 ::ffff:0:0:0/96 64:ff9b::/32 100::/63 2001::/23 2001:db8::/32 2002::/16 3fff::/20 5f00::/16 fc00::/6",
].flatMap((line) => line.split(" "))) {
  const [address = "", bits] = range.split("/");
  NOT_PUBLIC.addSubnet(address, Number(bits), address.includes(":") ? "ipv6" : "ipv4");
}

/**
 * Fetches what a stranger names: a client's metadata document, or its keys. The library's own guard connects before it
 * looks at the address, and is off when the process has a dispatcher of its own.
 */
export class PublicWeb {
  private readonly dispatcher =
    process.env.HTTPS_PROXY || process.env.https_proxy
      ? dispatcherFor(process.env)
      : new Agent({ connect: { lookup: publicLookup, autoSelectFamily: true } });

  async fetch(url: string, options: RequestInit): Promise<Response> {
    const { protocol, hostname } = new URL(url);
    if (protocol !== "https:") throw new Error("it is not an https address");
    // Neither a literal address nor a request through a proxy reaches `publicLookup`.
    await publicAddresses(hostname.replace(/^\[|\]$/g, ""));
    return (await fetch(url, { ...options, dispatcher: this.dispatcher, redirect: "manual" })) as Response;
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}

/** The check is repeated for the connection, since a name may resolve differently each time. */
const publicLookup: LookupFunction = (host, _, done) =>
  void publicAddresses(host).then(
    (addresses) => done(null, addresses),
    (error) => done(error, []),
  );

async function publicAddresses(host: string): Promise<{ address: string; family: number }[]> {
  const addresses = await lookup(host, { all: true });
  if (addresses.some(({ address, family }) => NOT_PUBLIC.check(address, family === 6 ? "ipv6" : "ipv4")))
    throw new Error("it is not a public address");
  return addresses;
}
