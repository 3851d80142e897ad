import type { Json } from "../json/json.ts";

/** The Events extension (SEP-3415). It exists only in the modern era. */
export const EVENTS = "io.modelcontextprotocol/events";

export type DeliveryMode = "poll" | "push" | "webhook";

/** The methods that ask for events of one type, each with its mode of delivery. */
export const DELIVERY_METHODS: ReadonlyMap<string, DeliveryMode> = new Map([
  ["events/poll", "poll"],
  ["events/stream", "push"],
  ["events/subscribe", "webhook"],
]);

export function declaresEvents(info: { era: string; capabilities: Json } | undefined): boolean {
  return info?.era === "modern" && info.capabilities.get("extensions")?.get(EVENTS)?.isObject === true;
}
