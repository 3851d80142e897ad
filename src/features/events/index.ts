import type { Feature } from "../../gateway/feature.ts";
import type { Hooks } from "../../gateway/hooks.ts";
import { MODERN_VERSION } from "../../protocol/eras.ts";
import { DELIVERY_METHODS, declaresEvents, EVENTS } from "../../protocol/events.ts";
import { fail } from "../../protocol/outcome.ts";
import { checkDelivery } from "./delivery.ts";
import { listEventTypes } from "./event-types.ts";
import { EventRelay } from "./relay.ts";

type Method = NonNullable<Hooks["methods"]>[string];

/** The Events extension. An event type is governed as a tool of its name is. */
export const events: Feature<EventRelay> = {
  carries: [EVENTS],

  start: ({ dispatcher }) => new EventRelay(dispatcher),

  hooks({ state: relay, gateway: { pipeline } }) {
    const forward = modernOnly((call, view) => relay.forward(call, view));
    const recheck = (): void => relay.recheck(pipeline.beforeSend);
    return {
      extensions: (servers) => ({ [EVENTS]: servers.some(({ info }) => declaresEvents(info)) ? {} : undefined }),
      methods: {
        "events/list": modernOnly((_call, view) => listEventTypes(view)),
        ...Object.fromEntries([...DELIVERY_METHODS.keys(), "events/unsubscribe"].map((method) => [method, forward])),
      },
      authorize: checkDelivery,
      beforeSend: checkDelivery,
      prepare: (context) => relay.track(context),
      reloaded: recheck,
      // A rule may read the time.
      sweep: recheck,
    };
  },
};

function modernOnly(answer: Method): Method {
  return async (call, view) =>
    call.client.version === MODERN_VERSION
      ? answer(call, view)
      : fail("unknown_method", `Method not found: ${call.method} needs protocol revision ${MODERN_VERSION}.`);
}
