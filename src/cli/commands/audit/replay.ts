import { type ReplayReport, replayAudit } from "../../../audit/replay/replay.ts";
import { locateConfig } from "../../../config/locate.ts";
import { loadWithStandIns } from "../../../runtime/config.ts";
import { complain, count, print, printJson, table } from "../../output.ts";
import { type FilterOptions, selectionOf } from "./filter.ts";
import { auditSettings } from "./folder.ts";

export async function replay(options: FilterOptions): Promise<void> {
  const missing = new Set<string>();
  const config = loadWithStandIns(locateConfig(options.config, { workingFolder: true }), missing);
  const report = await replayAudit(auditSettings(options).dir, config, await selectionOf(options));
  if (missing.size > 0) complain(`Judged without ${[...missing].join(", ")}.`);
  if (options.json) return printJson(JSON.stringify({ config: config.path, ...report }));
  const { calls, changed, unchanged, unjudged, skipped, changes, lacking, observed } = report;
  const others = skipped > 0 ? `, ${skipped} not decided by rules` : "";
  print(`${count(calls, "call")}: ${changed} would change, ${unchanged} would not, ${unjudged} not judged${others}.`);
  section(
    ["CHANGED BY", "WAS", "NOW", "CALLS", "LATEST"],
    changes.map((row) => [row.rule, row.was, row.now, row.calls, example(row)]),
  );
  section(
    ["NOT JUDGED BY", "FOR LACK OF", "CALLS", "LATEST"],
    lacking.map((row) => [row.rule, row.lacks, row.calls, example(row)]),
  );
  section(
    ["OBSERVING", "WOULD", "CALLS", "NOT JUDGED", "RECORDED THEN"],
    observed.map((row) => [row.rule, row.effect, row.calls, row.unjudged, row.recorded]),
  );
  if (lacking.some(({ lacks }) => lacks === "arguments"))
    print("\nTo judge later calls, name the arguments that rules read in audit.arguments.");
}

function example({ latest: { time, caller, server, tool } }: ReplayReport["changes" | "lacking"][number]): string {
  return `${time} ${caller} ${server}/${tool}`;
}

function section(heading: string[], rows: (string | number)[][]): void {
  if (rows.length > 0) print(`\n${table([heading, ...rows.map((row) => row.map(String))])}`);
}
