import { type Endpoint, endpointOf } from "../http/redirects.ts";

const MAX_PREFIXES = 8;

/**
 * Where the address in an `endpoint` event may be, likeliest first. A server behind a proxy knows neither its public
 * origin nor the path prefix that the proxy strips, so each folder of the stream's own path is a candidate. All are
 * on the stream's origin, which alone may have the server's credentials.
 */
export function endpointsFor(named: URL, stream: URL): Endpoint[] {
  const { path } = endpointOf(named);
  const folders = stream.pathname.split("/").filter(Boolean).slice(0, MAX_PREFIXES);
  const prefixes = folders.map((_, index) => `/${folders.slice(0, index + 1).join("/")}`);
  // The stream's whole path is the prefix only if the server has its stream at its root.
  const whole = prefixes.splice(-1);
  return ["", ...prefixes.reverse(), ...whole].map((prefix) => ({ origin: stream.origin, path: prefix + path }));
}
