// Which modes of delivery are relayed. A mode is withheld wherever its events would get past something that the config asks for.
import type { Route } from "../../catalog/route.ts";
import type { ServerCall } from "../../gateway/call-context.ts";
import type { View } from "../../gateway/view.ts";
import type { Json } from "../../json/json.ts";
import { isOperator } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { DELIVERY_METHODS, type DeliveryMode } from "../../protocol/events.ts";
import { hasOwnLogins } from "../../upstream/oauth/authorizers.ts";

/** The gateway cannot end a webhook subscription. Its client must renew it this often, and is judged again then. */
const LONGEST_WEBHOOK_MS = 3_600_000;

interface Obstacle {
  /** For the audit log. */
  reason: string;
  text: string;
}

const PLUGINS: Obstacle = { reason: "plugins", text: "the gateway's plug-ins would not see the events" };
const REDACTION: Obstacle = { reason: "policy.redactResults", text: "the events would not be redacted" };
const SHARED_LOGIN: Obstacle = {
  reason: "shared login",
  text: "the server cannot tell this gateway's callers apart, so they could change each other's subscriptions",
};

export function whyWithheld(mode: DeliveryMode, view: View, route: Route): Obstacle | undefined {
  const { config, policy } = view.snapshot;
  if (mode === "poll") return undefined;
  // A plug-in checks results, and only a poll has its events in one.
  if (config.plugins.length > 0) return PLUGINS;
  if (mode === "push") return undefined;
  if (config.policy.redactResults.length > 0) return REDACTION;
  // Such a rule may read the time, and so stop allowing what it allowed.
  const rule = policy.naming(route).find(({ condition, observe }) => condition?.perCall && !observe);
  if (rule) return { reason: rule.name, text: "a rule's condition could not be checked while events are delivered" };
  return sharesLogin(view, route) ? SHARED_LOGIN : undefined;
}

/** Throws if the request is for a mode that is withheld. Leaving is allowed wherever it can touch nobody else. */
export function checkDelivery({ call: { method }, view, route }: ServerCall): void {
  const mode = method === "events/unsubscribe" ? "webhook" : DELIVERY_METHODS.get(method);
  if (!mode) return;
  const obstacle =
    method === "events/unsubscribe" ? sharesLogin(view, route) && SHARED_LOGIN : whyWithheld(mode, view, route);
  if (!obstacle) return;
  const message = `The gateway does not relay ${mode} delivery here: ${obstacle.text}. Use a mode that events/list offers.`;
  throw new GatewayError("denied", message, {
    reason: obstacle.reason,
    data: { feature: "deliveryMode", value: mode },
  });
}

/** The `ttlMs` to ask the server for. */
export function webhookTtl(params: Json): number {
  return Math.min(params.get("ttlMs")?.number ?? LONGEST_WEBHOOK_MS, LONGEST_WEBHOOK_MS);
}

/** A server keeps webhook subscriptions by login. The local user and the generated tokens are one person. */
function sharesLogin({ caller, instances }: View, { server }: Route): boolean {
  return !(isOperator(caller) || hasOwnLogins(server) || instances.get(server.name)?.link);
}
