import type { Parsed } from "../../config/schema/extensions.ts";
import { flag } from "../../config/schema/values.ts";
import type { ServerConfig } from "../../config/types.ts";
import type { CallContext, ServerCall } from "../../gateway/call-context.ts";
import type { Feature } from "../../gateway/feature.ts";
import { atOnce, inTurns, type Sliced } from "../../json/pieces.ts";
import { isLocal } from "../../policy/paths/host.ts";
import { OwnFilesGuard } from "./guard.ts";

const server = {
  allowOwnFiles: flag
    .optional()
    .describe(
      "Lets calls to a local server name the gateway's own files. Otherwise a call is refused if it names the config, a file that it draws on, the lock, or the gateway's config, state or audit folder. A folder above these is refused only to tools that move, copy or delete. So is a call that is too large to check: over about 200,000 possible paths, or 20,000 lookups on disk.",
    ),
};

declare module "../../config/types.ts" {
  interface ServerConfig extends Parsed<typeof server> {}
}

/** Keeps local servers from the gateway's own files: a config names programs to run, and the rest hold its secrets. */
export const ownFiles: Feature = {
  settings: { server },

  hooks({ config, gateway }) {
    if (!config.servers.some(isGuarded)) return {};
    let guard: OwnFilesGuard | undefined;
    const begin = ({ call, route, instance }: ServerCall): Sliced<void> | undefined => {
      // Made at the first call, so that it does not delay the first list.
      guard ??= new OwnFilesGuard(config, gateway.stateDir);
      const work = guard.checkInSlices(route, call.arguments, instance);
      return work.next().done ? undefined : work;
    };
    /** The calls with too many strings for one slice. Their check goes on in `admit`, which may wait. */
    const large = new WeakMap<CallContext, Sliced<void>>();
    return {
      authorize(context) {
        const rest = begin(context);
        if (rest) large.set(context, rest);
      },
      admit(context) {
        const rest = large.get(context);
        return rest && inTurns(untilAborted(rest, context));
      },
      prepare(context) {
        // The disk may have changed while a person was asked, and `beforeSend` cannot wait.
        const rest = context.verdict?.effect !== "allow" && large.has(context) ? begin(context) : undefined;
        return rest && inTurns(untilAborted(rest, context));
      },
      beforeSend(context) {
        // A large call comes here unchecked only if the config changed while it waited.
        const rest = large.has(context) ? undefined : begin(context);
        if (rest) atOnce(rest);
      },
    };
  },
};

function* untilAborted(work: Sliced<void>, { call }: CallContext): Sliced<void> {
  for (const _ of work) {
    if (call.aborted) throw call.aborted;
    yield;
  }
}

function isGuarded(server: ServerConfig): boolean {
  return !server.allowOwnFiles && isLocal(server.launch);
}
