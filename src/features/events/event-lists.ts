import type { Json } from "../../json/json.ts";
import { inTurns, mapInSlices } from "../../json/pieces.ts";
import { excerptOf } from "../../json/prefix.ts";
import type { Call } from "../../protocol/call.ts";
import { GatewayError, messageOf } from "../../protocol/errors.ts";
import { declaresEvents } from "../../protocol/events.ts";
import { mirroredArguments } from "../../protocol/headers.ts";
import { log } from "../../telemetry/log.ts";
import { type Connection, resultOf } from "../../upstream/connection.ts";
import type { Instance } from "../../upstream/pool/instance.ts";
import type { ServerContext } from "../../upstream/transport.ts";
import { withTimeout } from "../../util/timeout.ts";

/** How long requests are routed by a list before it is fetched again. */
const FRESH_MS = 60_000;

/** One server's event types, by its own names. */
export type EventTypes = ReadonlyMap<string, Json>;

const NONE: EventTypes = new Map();

/** The event types of each instance. They are fetched when a client asks, and outlive a connection. */
export class EventLists {
  private readonly known = new WeakMap<Instance, { types: EventTypes; fetchedAt: number }>();
  private readonly fetching = new WeakMap<Connection, Promise<EventTypes>>();

  /** One event type, from a recent list if that has it. An error if the server cannot say. */
  async find(instance: Instance, call: Call, name: string): Promise<Json | GatewayError | undefined> {
    const known = this.known.get(instance);
    const recent = known && performance.now() - known.fetchedAt < FRESH_MS ? known.types.get(name) : undefined;
    if (recent) return recent;
    const failure = await this.refresh(instance, call);
    return this.of(instance).get(name) ?? failure;
  }

  of(instance: Instance): EventTypes {
    return this.known.get(instance)?.types ?? NONE;
  }

  /** Makes the next request fetch the list again. */
  expire(instance: Instance): void {
    const known = this.known.get(instance);
    if (known) known.fetchedAt = Number.NEGATIVE_INFINITY;
  }

  /** Waits for at most `limits.firstList`. Resolves to why the list could not be fetched, if it could not. */
  async refresh(instance: Instance, call: Call): Promise<GatewayError | undefined> {
    const { server } = instance;
    const fetch = async (): Promise<undefined> => {
      // A server whose handshake is known is started only if it has events.
      const connection =
        instance.info && !declaresEvents(instance.info) ? undefined : await instance.connectionFor(call);
      if (connection instanceof GatewayError) throw connection;
      const types = connection && declaresEvents(connection.info) ? await this.fetchOnce(server, connection) : NONE;
      this.known.set(instance, { types, fetchedAt: performance.now() });
    };
    return withTimeout(fetch().catch(GatewayError.from), {
      milliseconds: Math.max(1, server.limits.firstList),
      fallback: () => instance.whyUnavailable(),
    });
  }

  private fetchOnce(server: ServerContext, connection: Connection): Promise<EventTypes> {
    return this.fetching.getOrInsertComputed(connection, () => {
      const fetched = fetchTypes(server, connection).finally(() => this.fetching.delete(connection));
      fetched.catch((error) => warn(server, `Cannot fetch events/list: ${messageOf(error)}`));
      return fetched;
    });
  }
}

async function fetchTypes(server: ServerContext, connection: Connection): Promise<EventTypes> {
  const { limits } = server;
  const types = new Map<string, Json>();
  const cursors = new Set<string>();
  let left = limits.listLength;
  let size = 0;
  let warned = false;
  const take = (item: Json): void => {
    left--;
    const problem = item.size > limits.definitionSize ? "it is larger than limits.definitionSize" : problemIn(item);
    if (!problem) types.getOrInsert(item.get("name")?.string ?? "", item.detach());
    else if (!warned) warn(server, `Left "${excerptOf(item.get("name")) ?? ""}" out of events/list: ${problem}.`);
    warned ||= problem !== undefined;
  };
  for (let cursor: Json | undefined; ; ) {
    const page = resultOf(await connection.send("events/list", { cursor }), server, "events/list", "listing");
    const items = page.get("events");
    if (items?.isArray) await inTurns(mapInSlices(items.each().take(left), take));
    size += page.size;
    cursor = page.get("nextCursor");
    if (cursor?.string === undefined) return types;
    const repeats = cursors.size === cursors.add(cursor.string).size;
    if (repeats || cursors.size >= limits.pages || left === 0 || size > limits.resultSize) {
      warn(server, "Stopped reading events/list: it repeats a cursor, or passes a limit on its length.");
      return types;
    }
  }
}

/** Why clients would reject this event type, and with it the whole list. */
function problemIn(type: Json): string | undefined {
  if (!type.get("name")?.string) return "it has no name";
  if (!type.get("delivery")?.isArray) return "its delivery is not a list";
  const wrong =
    ["inputSchema", "payloadSchema"].find((key) => !type.get(key)?.isObject) ??
    ["title", "description"].find((key) => type.get(key)?.isString === false) ??
    (type.get("_meta")?.isObject === false ? "_meta" : undefined);
  if (wrong) return `its ${wrong} is not valid`;
  try {
    mirroredArguments(type.get("inputSchema"));
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

function warn(server: ServerContext, text: string): void {
  log.warn(server.scrub(text), { server: server.config.name });
}
