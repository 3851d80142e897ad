import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { OUTCOME_NAMES } from "../../src/protocol/outcome.ts";
import { configFromObject } from "../../src/runtime/config.ts";
import { Runtime } from "../../src/runtime/runtime.ts";
import { STATES } from "../../src/telemetry/metrics.ts";
import { code, codes, table } from "./markdown.ts";

/** Labels are known only from samples, so this scrapes a gateway that has one server, never started, and one call. */
async function scrape(): Promise<string> {
  using state = mkdtempDisposableSync(join(tmpdir(), "manifold-"));
  const config = configFromObject({ auth: "none", servers: { example: { command: "example", start: "lazy" } } });
  await using runtime = await Runtime.create(config, { stateDir: state.path });
  await runtime.listen({ port: 0 });
  const { metrics } = runtime.gateway;
  const meter = metrics.tool("example", "tools/call", "example");
  meter.begin();
  meter.end("ok", 0);
  return (await metrics.render()).body;
}

export async function metricParts(): Promise<Record<string, string>> {
  const families = (await scrape()).matchAll(/^# HELP (\w+) (.*)\n# TYPE \w+ (\w+)\n(.*)/gm);
  const rows = [...families].map(([, name = "", help = "", type = "", sample = ""]) => {
    const labels = [...sample.matchAll(/(\w+)="/g)].map(([, label = ""]) => label).filter((label) => label !== "le");
    return [code(name), type, codes(labels), help];
  });
  return {
    table: table(["Metric", "Type", "Labels", "Description"], rows),
    outcomes: codes(OUTCOME_NAMES),
    states: codes(STATES),
  };
}
