// What one gateway process answers about itself. dashboard.ts merges the answers of several.
import * as z from "zod";
import { heldChanges } from "../features/lock/index.ts";
import { damageAdvice, lockPath } from "../features/lock/lock-file.ts";
import { idleRestrictions } from "../features/name-check/index.ts";
import type { Gateway } from "../gateway/gateway.ts";
import { excerpt } from "../json/strings.ts";
import { LineMask } from "../secrets/line-mask.ts";
import { auditDir } from "../state/folder.ts";
import type { Recorder } from "./history/recorder.ts";
import type { ServerStatus, Troubles, WindowInfo } from "./model.ts";
import { type AdminRoute, ApiError, queryOf } from "./route.ts";
import { toolRoutes } from "./tools/list.ts";

const serverQuery = z.object({ server: z.string() });
const callerQuery = z.object({ who: z.string().optional() });

interface Process {
  readonly gateway: Gateway;
  readonly stateDir: string;
  readonly recorder: Recorder;
  readonly link: (() => string) | undefined;
}

export function processRoutes(own: Process): AdminRoute[] {
  const { gateway, stateDir, recorder } = own;
  return [
    {
      method: "GET",
      path: "/api/process",
      answer: () => ({
        auditDir: auditDir(gateway.config.audit, stateDir),
        window: windowOf(gateway),
        troubles: troublesOf(gateway),
      }),
    },
    { method: "POST", path: "/api/link", answer: () => ({ link: own.link?.() }) },
    {
      method: "POST",
      path: "/api/history/flush",
      answer() {
        recorder.flush();
        return {};
      },
    },
    {
      method: "GET",
      path: "/api/servers",
      async answer() {
        await gateway.operator.checkReachable();
        return { servers: gateway.servers.map(masked) };
      },
    },
    {
      method: "POST",
      path: "/api/servers/restart",
      answer(request) {
        const { server } = queryOf(request, serverQuery);
        if (!gateway.operator.restart(server)) throw new ApiError(404, "The config has no such server.");
        gateway.audit.event("restart", { server, admin: request.admin });
        return {};
      },
    },
    {
      method: "POST",
      path: "/api/logins/reread",
      async answer(request) {
        await gateway.operator.rereadLogins(queryOf(request, callerQuery).who);
        return {};
      },
    },
    ...toolRoutes(gateway),
  ];
}

function windowOf({ window }: Gateway): WindowInfo | undefined {
  return window && { client: excerpt(window.client) || undefined, project: window.project };
}

/** A failure may quote the server's stderr. */
function masked(server: ServerStatus): ServerStatus {
  return { ...server, failure: server.failure && new LineMask().mask([server.failure])[0] };
}

function troublesOf(gateway: Gateway): Troubles {
  const idle = idleRestrictions(gateway);
  const differing = gateway.store?.differing ?? [];
  const damage = damageAdvice(gateway.config);
  return {
    lockDamaged: damage && `${lockPath(gateway.config.path)} ${damage}`,
    held: heldChanges(gateway).length || undefined,
    auditFailing: gateway.audit.failure,
    reloadRefused: gateway.reloadRefused,
    redisDown: gateway.store?.down ? "cluster.redis cannot be used. The log says why." : undefined,
    configDiffers: differing.length > 0 ? `Its config differs from that of ${differing.join(", ")}.` : undefined,
    idleRestrictions: idle.length > 0 ? idle : undefined,
  };
}
