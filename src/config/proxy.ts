import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";

/** A proxy's loopback is not ours, so these are reached directly unless `NO_PROXY` says otherwise. */
const LOOPBACK = "localhost,127.0.0.1,[::1]";

/** A call is cancelled, and a slow reader held back, through its own connection. HTTP/2 would share one. */
const HTTP_1 = { allowH2: false };

/** What sends requests to HTTP servers: directly, or through the proxies that the environment names. */
export function dispatcherFor(env: NodeJS.ProcessEnv): Dispatcher {
  const { httpProxy, httpsProxy, noProxy } = proxiesIn(env);
  if (!httpProxy && !httpsProxy) return new Agent(HTTP_1);
  // Many proxies allow tunnels to port 443 only, so plain HTTP is sent as an ordinary request.
  return new EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy, proxyTunnel: false, ...HTTP_1 });
}

export function proxiesIn(env: NodeJS.ProcessEnv): { httpProxy: string; httpsProxy: string; noProxy: string } {
  const noProxy = env.no_proxy || env.NO_PROXY || LOOPBACK;
  return { httpProxy: proxyIn(env, "HTTP_PROXY"), httpsProxy: proxyIn(env, "HTTPS_PROXY"), noProxy };
}

function proxyIn(env: NodeJS.ProcessEnv, name: string): string {
  const value = env[name.toLowerCase()] || env[name];
  if (!value) return "";
  const url = value.includes("://") ? value : `http://${value}`;
  // The value may hold a password, so the message leaves it out.
  if (!URL.canParse(url)) throw new Error(`${name} is not a URL.`);
  return url;
}
