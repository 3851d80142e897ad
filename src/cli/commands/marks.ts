import type { CallerMarks } from "../../features/marks/caller-marks.ts";
import { gatewaysFor, type RemoteOptions } from "../gateways.ts";
import { print, printJson, table } from "../output.ts";

export async function listMarks(options: RemoteOptions): Promise<void> {
  const gateways = await gatewaysFor(options);
  const lists = await Promise.all(
    gateways.map((each) => each.send<{ marks: (CallerMarks & { id: string })[] }>("GET", "/api/marks")),
  );
  const marks = [...new Map(lists.flatMap((list) => list.marks.map((each) => [each.id, each]))).values()];
  const rows = marks.flatMap(({ id, marks }) => marks.map(({ name, origins }) => [id, name, origins.join(", ")]));
  if (options.json) printJson(JSON.stringify({ marks }));
  else if (rows.length > 0) print(table([["CALLER", "MARK", "SET BY"], ...rows]));
  else print(gateways.length > 0 ? "No caller has a mark." : "No gateway is running.");
}

export async function clearMarks(who: string, options: RemoteOptions): Promise<void> {
  type Answer = { cleared?: boolean; unreachable?: string };
  const gateways = await gatewaysFor(options);
  if (gateways.length === 0) throw new Error("No gateway is running.");
  const path = `/api/callers/${encodeURIComponent(who)}/clear-marks`;
  const asked = await Promise.all(gateways.map((each) => each.send<Answer & { processes?: Answer[] }>("POST", path)));
  const answers = asked.flatMap((answer) => answer.processes ?? answer);
  const failure = answers.find((answer) => answer.unreachable)?.unreachable;
  if (failure) throw new Error(failure);
  const cleared = answers.some((answer) => answer.cleared);
  if (options.json) printJson(JSON.stringify({ caller: who, cleared }));
  else print(cleared ? `Cleared the marks of ${who}.` : `${who} has no marks.`);
}
