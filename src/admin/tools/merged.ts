import { hash } from "node:crypto";
import type { MergedTool, Tools, WithProcess } from "../model.ts";
import type { ProcessSet } from "../process-set.ts";
import { type ApiRequest, get, queryOf } from "../route.ts";
import { toolKey } from "./known.ts";
import type { OwnToolList } from "./list.ts";
import { toolsQuery } from "./query.ts";

/** The tools of several processes, each once. A process sends its list again only when that has changed. */
export class MergedTools {
  private last = new Map<string, OwnToolList>();
  private readonly running: ProcessSet;

  constructor(running: ProcessSet) {
    this.running = running;
  }

  async list(request: ApiRequest): Promise<Tools> {
    const { as = [], profile = "", q, version: known } = queryOf(request, toolsQuery);
    const before = this.last;
    const answers = await this.running.askAll<OwnToolList>((id) =>
      get(`/api/tools?${new URLSearchParams({ as: as.join(), profile, q, version: before.get(id)?.version ?? "" })}`),
    );
    const lists = answers.flatMap(({ identity: { id }, answer }): WithProcess<OwnToolList>[] =>
      answer ? [{ ...before.get(id), ...answer, process: id }] : [],
    );
    this.last = new Map(lists.map((list) => [list.process, list]));
    const version = hash("sha256", lists.map((list) => list.version).join()).slice(0, 16);
    if (version === known) return { version };
    const tools = lists.flatMap(({ tools, process }) => tools.map((tool): MergedTool => ({ ...tool, process })));
    const distinct = (key: "as" | "callers" | "profiles"): string[] => [...new Set(lists.flatMap((list) => list[key]))];
    const held = new Map(lists.flatMap(({ held }) => held).map((change) => [JSON.stringify(change), change]));
    return {
      version,
      tools: [...Map.groupBy(tools, toolKey).values()].map(once),
      held: [...held.values()],
      as: distinct("as"),
      callers: distinct("callers"),
      profiles: distinct("profiles"),
    };
  }
}

function once(copies: MergedTool[]): MergedTool {
  const shown = copies.find(({ hiddenBy }) => !hiddenBy) ?? (copies[0] as MergedTool);
  const elsewhere = copies.flatMap(({ process, hiddenBy }) =>
    hiddenBy && hiddenBy !== shown.hiddenBy ? [{ process, hiddenBy }] : [],
  );
  return elsewhere.length > 0 ? { ...shown, elsewhere } : shown;
}
