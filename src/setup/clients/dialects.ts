// The parts of an entry that mean something only once the client is known. config/client-keys.ts has the rest.
import { isMapping, mappingOf } from "../../util/mapping.ts";
import { NotPortable } from "./references.ts";

/** A server's settings. Numbers and booleans are their source text, as in a `Setting`. */
export type Entry = Record<string, unknown>;

export const listOf = (value: unknown): string[] => (Array.isArray(value) ? value.map(String) : []);

export function valueAt(data: unknown, path: readonly string[]): unknown {
  return path.reduce((above, key) => (isMapping(above) && Object.hasOwn(above, key) ? above[key] : undefined), data);
}

/** Rewrites every text in `value`. `key` is the key that it is under, or the item before it in a list. */
export function mapText<T>(value: T, change: (text: string, key: string) => string, key = ""): T {
  if (typeof value === "string") return change(value, key) as T;
  if (Array.isArray(value)) return value.map((item, at) => mapText(item, change, String(value[at - 1] ?? key))) as T;
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, mapText(item, change, name)])) as T;
}

export function without(entry: Entry, keys: readonly string[]): Entry {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !keys.includes(key)));
}

export const seconds = (amount: unknown): unknown => (Number(amount) ? `${Number(amount)}s` : amount);

export function inSeconds(entry: Entry): Entry {
  return { ...entry, timeout: seconds(entry.timeout) };
}

/** For a file that could be any of several clients'. */
export function inUnknownUnits(entry: Entry): Entry {
  if (!(Number(entry.timeout) <= 3600)) return entry;
  throw new NotPortable('Its timeout is seconds to some clients and milliseconds to others. Add a unit, as in "60s".');
}

/** `oauth` is Cline's store of tokens. The settings are in `oauthClient`. */
export function fromCline({ transport, oauth, oauthClient, metadata: _own, remoteConfigured, ...entry }: Entry): Entry {
  if (remoteConfigured === "true") throw new NotPortable("Your organization manages it, and Cline would add it again.");
  const signIn = isMapping(oauthClient) ? { ...oauthClient, redirectUri: mappingOf(oauth).redirectUrl } : undefined;
  return inSeconds({ ...entry, ...(isMapping(transport) ? transport : { transport }), oauth: signIn });
}

export function fromInspector({ connectionTimeout, requestTimeout, protocolEra, ...entry }: Entry): Entry {
  const [stored] = Object.entries(mappingOf(entry.env)).find(([, value]) => value === "") ?? [];
  if (stored) throw new NotPortable(`The Inspector keeps the value of ${stored} in its secret store.`);
  // To the Inspector, 0 is no limit.
  const limit = (ms: unknown): unknown => (Number(ms) ? ms : undefined);
  return { ...entry, protocol: protocolEra, startTimeout: limit(connectionTimeout), timeout: limit(requestTimeout) };
}

export function fromVsCode({ sandboxEnabled, ...entry }: Entry): Entry {
  if (sandboxEnabled === "true") throw new NotPortable("It runs in VS Code's sandbox (sandboxEnabled).");
  return entry;
}

export function fromZed({ settings: _forExtensions, remote, ...entry }: Entry): Entry {
  if (remote === "true") throw new NotPortable("It runs on the machine of a remote project (remote: true).");
  const { path = entry.command, ...nested } = mappingOf(entry.command);
  return inSeconds({ ...entry, ...nested, command: path });
}

export function fromOpencode({ type: _implied, codemode: _own, command, timeout, oauth, ...rest }: Entry): Entry {
  const [program, ...args] = listOf(command);
  const { startup, request, execution = request }: Entry = isMapping(timeout) ? timeout : { startup: timeout };
  return {
    command: program,
    args,
    ...rest,
    protocol: rest.protocol === "2026-07-28" ? "modern" : rest.protocol,
    oauth: oauth === "false" ? undefined : oauth,
    startTimeout: startup,
    timeout: execution,
  };
}
