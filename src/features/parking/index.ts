import { ServerCall } from "../../gateway/call-context.ts";
import type { Feature } from "../../gateway/feature.ts";
import { MULTI_ROUND_METHODS } from "../../protocol/rounds.ts";
import { ParkedCall } from "./parked-call.ts";
import { ParkingLot } from "./parking-lot.ts";

/** Lets the gateway and servers put questions to a client that cannot be asked while its request is open. */
export const parking: Feature<ParkingLot> = {
  start: (gateway) => new ParkingLot(() => gateway.config.limits.question, gateway.store?.id),

  hooks: ({ state: lot, gateway: { pipeline, store } }) => ({
    round(context, next) {
      const { call } = context;
      if (call.channel.ask || !MULTI_ROUND_METHODS.has(call.method)) return next(context);
      const state = call.params.get("requestState")?.string;
      if (lot.issued(state)) return lot.resume(state, call);
      lot.relayed.arrived(call.params);
      return new ParkedCall(context, lot).run(() => next(context));
    },
    reloaded: () =>
      lot.evict((context) => {
        try {
          if (context instanceof ServerCall) pipeline.beforeSend(context);
          return false;
        } catch {
          return true;
        }
      }),
    revoke: (isRevoked) => lot.evict(({ call }) => isRevoked(call.client.caller)),
    // Among replicas, a relayed round goes to its caller's new owner.
    awaitsClient: () => lot.expectsRounds || (!store && lot.relayed.expected),
    resumes: ({ params }) => lot.issued(params.get("requestState")?.string) || lot.relayed.includes(params),
  }),
};
