import { Dashboard } from "../admin/dashboard.ts";
import { localProcesses } from "../admin/local-processes.ts";
import { recordsOnDisk } from "../admin/records.ts";
import { get } from "../admin/route.ts";
import { loadAuditConfig } from "../config/load.ts";
import { locateConfig } from "../config/locate.ts";
import { FEATURES } from "../runtime/features.ts";
import { auditDir, stateDir } from "../state/folder.ts";
import type { Options } from "./output.ts";

/** Covers every gateway process of this user, or with `-c` those of one config. `withAudit` reads their audit keys. */
export function localDashboard(options: Options, { withAudit = false } = {}): Dashboard {
  const config = options.config === undefined ? undefined : locateConfig(options.config, { workingFolder: true });
  const audit = config && withAudit ? loadAuditConfig(config, []) : undefined;
  const running = localProcesses(stateDir(), config);
  const known = new Set([auditDir(audit ?? {}, stateDir())]);
  const keys = new Map<string, string[]>();
  const heard = new Set<string>();
  const dirs = async (): Promise<string[]> => {
    for (const { identity, answer } of await running.askAll<{ auditDir: string }>(() => get("/api/process"))) {
      if (!answer) continue;
      known.add(answer.auditDir);
      // Once for each process, since a key may come from the keychain.
      if (config || !withAudit || heard.has(identity.id)) continue;
      heard.add(identity.id);
      const all = new Set([...(keys.get(answer.auditDir) ?? []), ...auditKeys(identity.config)]);
      if (all.size > 0) keys.set(answer.auditDir, [...all]);
    }
    return [...known];
  };
  const records = recordsOnDisk(stateDir(), { dirs, config, hmacKey: audit?.hmacKey, keysOf: (dir) => keys.get(dir) });
  return new Dashboard(
    running,
    records,
    FEATURES.flatMap(({ adminRoutes = [] }) => adminRoutes),
  );
}

/** None if they cannot be read here, as when only the gateway has their variable. Its chain then shows as unchecked. */
function auditKeys(config: string): string[] {
  try {
    return loadAuditConfig(config, []).hmacKey ?? [];
  } catch {
    return [];
  }
}
