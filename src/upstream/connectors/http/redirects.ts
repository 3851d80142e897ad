/** Where requests go. A redirect that will hold for later requests too moves it, once its target has answered. */
export interface Endpoint {
  origin: string;
  path: string;
}

export interface Redirect {
  path: string;
  lasting: boolean;
}

export function endpointOf(url: URL): Endpoint {
  return { origin: url.origin, path: url.pathname + url.search };
}

/** Whether a status may be the way in which a server answers a POST that it has acted on. */
export function mayFollowAction(status: number): boolean {
  return status === 301 || status === 302 || status === 303;
}

/**
 * Where to send the same request again, with its method and body, if that is safe. It is never another origin, which
 * would get this server's credentials. `repeatable` is for a request that does no harm if it runs twice.
 */
export function redirectOf(
  from: Endpoint,
  status: number,
  location: unknown,
  repeatable: boolean,
): Redirect | undefined {
  if (![301, 302, 303, 307, 308].includes(status) || typeof location !== "string") return undefined;
  const target = URL.parse(location, from.origin + from.path);
  if (!target) return undefined;
  const { path } = endpointOf(target);
  const changesSlash = path !== from.path && withoutFinalSlash(path) === withoutFinalSlash(from.path);
  // Behind a proxy, a framework that adds the slash names its own scheme and port. Only the path is taken from it.
  const isOurs = target.origin === from.origin || (changesSlash && target.hostname === new URL(from.origin).hostname);
  const mayHaveRun = mayFollowAction(status) && !(status === 301 && changesSlash);
  if (!isOurs || (mayHaveRun && !repeatable)) return undefined;
  // A call could not follow most of these, so it goes straight to where the handshake was led.
  return { path, lasting: status !== 307 || changesSlash };
}

function withoutFinalSlash(path: string): string {
  return path.replace(/\/(\?|$)/, "$1");
}
