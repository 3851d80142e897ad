// The options by which `query`, `tail` and `replay` choose records.
import { type Filter, selectionFor } from "../../../audit/filter.ts";
import { complain, EXIT } from "../../output.ts";
import type { AuditOptions } from "./folder.ts";

export { moment } from "../../../audit/filter.ts";

export interface FilterOptions extends AuditOptions, Filter {
  arguments?: string;
}

export async function selectionOf(options: FilterOptions): Promise<ReturnType<typeof selectionFor>> {
  const selection = { ...selectionFor(options), onDamage };
  if (options.arguments === undefined) return selection;
  const wasSent = await (await import("./sent-arguments.ts")).sentArguments(options.arguments, options);
  return { ...selection, matches: (record) => selection.matches(record) && wasSent(record) };
}

const damaged = new Set<string>();

function onDamage(path: string): void {
  if (!damaged.has(path)) complain(`${path} has lines that are not records. Run: manifold audit verify`);
  damaged.add(path);
  process.exitCode = EXIT.failed;
}
