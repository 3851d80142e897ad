import type { Feature } from "../../gateway/feature.ts";
import { auditDir } from "../../state/folder.ts";
import { family, type MetricFamily } from "../../telemetry/families.ts";
import type { Owner } from "./cursor.ts";
import type { Shipper } from "./shipper.ts";

interface State {
  /** `audit.dir` as it was at start, which is where the log is written. */
  dir: string;
  owner: Owner;
  shipper?: Promise<Shipper>;
}

/** Ships the audit log's files to `audit.otlp`. It has no part in a call, and its libraries load only when it is on. */
export const auditExport: Feature<State> = {
  start: ({ config: { audit, path, hash, files }, stateDir }) => ({
    dir: auditDir(audit, stateDir),
    owner: files.includes(path) ? { path } : { path, hash },
  }),
  hooks({ config, state, gateway }) {
    const url = config.audit.otlp;
    gateway.audit.deletable = url
      ? async (expired) => new (await import("./backlog.ts")).Backlog(state.dir, state.owner).shippedAmong(expired)
      : undefined;
    // A command must not wait for a collector. The next gateway ships its records.
    if (gateway.mode === "command") return {};
    if (url) state.shipper ??= import("./shipper.ts").then(({ Shipper }) => new Shipper(state.dir, state.owner));
    const { shipper } = state;
    void shipper?.then((loaded) => loaded.configure(url));
    return {
      metrics: async () => metricsOf(await shipper),
      stop: () => shipper?.then((loaded) => loaded.close()),
    };
  },
};

async function metricsOf(shipper: Shipper | undefined): Promise<MetricFamily[]> {
  const { bytes = 0, failing = false, refused = 0 } = (await shipper?.status()) ?? {};
  return [
    family("gauge", "manifold_audit_export_backlog_bytes", "Audit records that audit.otlp has yet to take.", bytes),
    family("gauge", "manifold_audit_export_failing", "1 while audit records cannot be shipped.", Number(failing)),
    family("counter", "manifold_audit_export_refused_total", "Audit records that the collector refused.", refused),
  ];
}
