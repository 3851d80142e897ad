import * as z from "zod";
import { ApiError, queryOf, SLOW_ROUTE_MS } from "../../admin/route.ts";
import type { Feature, FeatureContext } from "../../gateway/feature.ts";
import { linkable } from "../../upstream/oauth/links/records.ts";
import { ConnectTool } from "./connect-tool.ts";
import { describeLinks, unlinkAccount } from "./listing.ts";
import { resealLogins } from "./operator-logins.ts";
import { LinkWaiters } from "./waiters.ts";

interface State {
  gateway: FeatureContext;
  waiters: LinkWaiters;
  resealing?: Promise<unknown>;
}

/** Lets each caller link their own account at a server that wants OAuth. `upstream/oauth/links` keeps and uses the tokens. */
export const accounts: Feature<State> = {
  start: (gateway) => ({ gateway, waiters: new LinkWaiters(gateway.operator.accounts) }),

  adminRoutes: [
    {
      method: "GET",
      path: "/api/accounts",
      merge: "list",
      timeoutMs: SLOW_ROUTE_MS,
      async answer({ gateway }, request) {
        const only = queryOf(request, z.object({ who: z.string().optional(), server: z.string().optional() }));
        if (gateway.mode !== "serve") return { accounts: [] };
        const { accounts } = gateway.operator;
        const { callers } = accounts.records;
        const records = only.who
          ? [await callers.get(accounts.ownerOf(only.who))]
          : await Array.fromAsync(callers.entries(), ([owner, record]) =>
              owner === accounts.ownerOf(record.who) ? record : undefined,
            );
        const all = records
          .filter((record) => record !== undefined)
          .flatMap(({ who, links }) =>
            describeLinks(gateway, links).map((each) => ({ id: `${who} ${each.server}`, who, ...each })),
          );
        return { accounts: all.filter(({ server }) => server === (only.server ?? server)) };
      },
    },
    {
      method: "GET",
      path: "/api/accounts/in-use",
      merge: "each",
      answer: ({ gateway: { mode, config } }) => ({
        inUse: mode === "serve" && config.servers.some((server) => linkable(server)),
      }),
    },
    {
      method: "POST",
      path: "/api/accounts/:who/:server/unlink",
      merge: "first",
      timeoutMs: SLOW_ROUTE_MS,
      async answer({ gateway }, { admin }, { who = "", server = "" }) {
        const done = gateway.mode === "serve" && (await unlinkAccount(gateway, who, server, admin));
        if (!done) throw new ApiError(404, "This caller has no linked account at this server.");
        return { who, server, ...done };
      },
    },
  ],

  hooks({ config, state, gateway }) {
    const { waiters } = state;
    if (gateway.mode !== "command" && config === gateway.config) {
      state.resealing = Promise.resolve(state.resealing).then(() => resealLogins(gateway));
    }
    const tools = (gateway.mode === "serve" ? config.servers : []).flatMap((server) => {
      const launch = linkable(server);
      return launch && !server.projects ? new ConnectTool(server, launch, gateway, waiters) : [];
    });
    return {
      tools,
      reloaded: () => waiters.check(),
      sweep: () => waiters.check(),
      clientLeft: (client) => waiters.remove(client),
      stop: async () => void (await state.resealing),
    };
  },
};
