import * as z from "zod";
import { ApiError, type FeatureRoute, queryOf } from "../../admin/route.ts";
import { callerNamed, isAmong, keyNames } from "../../config/who.ts";
import { accessOf } from "../../config/written-access.ts";
import type { Feature, FeatureContext } from "../../gateway/feature.ts";
import { NO_BLOCKS, setBlocked } from "./block-list.ts";
import { Blocks } from "./blocks.ts";
import { CarryOver } from "./carry-over.ts";
import { malformedName, unknownName } from "./names.ts";

const blockQuery = z.object({ force: z.stringbool().default(false) });

interface State {
  blocks: Blocks;
  gateway: FeatureContext;
}

/** Shuts callers out, whatever the config says. The HTTP front end enforces it, as part of authentication. */
export const blocks: Feature<State> = {
  start: (gateway) => ({
    blocks: new Blocks(gateway.storage.records, gateway.mode === "serve" ? new CarryOver(gateway) : undefined),
    gateway,
  }),
  adminRoutes: [
    {
      method: "GET",
      path: "/api/blocks",
      merge: "list",
      async answer({ blocks, gateway }) {
        await blocks.refresh();
        if (blocks.failing) throw new ApiError(503, "The list of blocked callers cannot be read. The log says why.");
        const { auth } = gateway.config;
        const known = [...keyNames(auth).map((name) => callerNamed([`key:${name}`], auth)), ...blocks.refused.values()];
        const covered = (who: string): string[] | undefined =>
          /^(email|group):/.test(who) ? known.filter((one) => isAmong(one, [who])).map(({ id }) => id) : undefined;
        const { blocks: all } = blocks.list ?? NO_BLOCKS;
        return { blocks: all.map((block) => ({ id: block.who, ...block, covers: covered(block.who) })) };
      },
    },
    {
      method: "GET",
      path: "/api/blocks/in-use",
      merge: "each",
      answer: ({ gateway: { mode, config } }) => ({ inUse: mode === "serve" && config.auth !== "none" }),
    },
    { method: "POST", path: "/api/callers/:who/block", merge: "first", answer: setting(true) },
    { method: "POST", path: "/api/callers/:who/unblock", merge: "first", answer: setting(false) },
  ],
  hooks: ({ state }) => ({ wasShutOut: (caller, since) => state.blocks.hadSince(caller, since) }),
};

function setting(blocked: boolean): FeatureRoute<State>["answer"] {
  return async ({ blocks, gateway }, request, { who = "" }) => {
    const { admin } = request;
    const refusal = malformedName(who);
    if (refusal) throw new ApiError(400, refusal);
    // As a 404, it leaves the block to another process whose config has the name.
    const unknown = blocked && !queryOf(request, blockQuery).force && unknownName(who, accessOf(gateway.config.auth));
    if (unknown) throw new ApiError(404, unknown);
    const changed = await setBlocked(blocks.records, who, blocked, admin);
    if (changed) gateway.audit.event(blocked ? "block" : "unblock", { caller: who, admin });
    await blocks.refresh();
    return { who, blocked, changed, replicas: gateway.store !== undefined };
  };
}
