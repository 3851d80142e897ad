import type { AccountRow, BlockRow, MarksRow } from "../../admin/model.ts";
import { type Polled, usePoll } from "../poll.ts";
import { ask } from "../session.ts";

/** A gateway reads every stored record to list accounts or marks. */
const POLL_MS = 30_000;

interface Rows {
  accounts: AccountRow;
  marks: MarksRow;
  blocks: BlockRow;
}

export interface Listing<Row> {
  rows: Row[];
  /** Why rows may be missing. */
  doubt?: string;
  /** No running process uses the feature. */
  off: boolean;
}

export function useListing<Kind extends keyof Rows>(kind: Kind): Polled<Listing<Rows[Kind]>> {
  return usePoll(kind, POLL_MS, async () => {
    const name: keyof Rows = kind;
    const [list, { processes }] = await Promise.all([ask(`GET /api/${name}`), ask(`GET /api/${name}/in-use`)]);
    const silent = processes.find(({ unreachable }) => unreachable)?.unreachable;
    const doubt = processes.length === 0 ? "No gateway is running." : (list.unlisted ?? silent);
    const rows = (list as unknown as Record<Kind, Rows[Kind][]>)[kind];
    return {
      rows: rows.toSorted((one, other) => (one.id < other.id ? -1 : 1)),
      doubt,
      off: !doubt && !processes.some(({ inUse }) => inUse),
    };
  });
}
