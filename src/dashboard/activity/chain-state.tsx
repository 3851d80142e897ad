import type { VNode } from "preact";
import type { Chain } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { useAction } from "../action.ts";
import { count, moment, type Tone } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { usePoll } from "../poll.ts";
import { ask } from "../session.ts";

const STATES: Record<Chain["state"], { label: string; tone: Tone }> = {
  checking: { label: "Checking the chain", tone: "quiet" },
  intact: { label: "Chain intact", tone: "good" },
  broken: { label: "Chain broken", tone: "bad" },
  unchecked: { label: "Chain unchecked", tone: "warn" },
  empty: { label: "No audit log", tone: "warn" },
};

function extentOf({ state, records, files, checkedAt }: Chain): string {
  if (state === "checking" || checkedAt === null) return `${count(records, "record")} so far`;
  const when = `as of ${moment(checkedAt)}`;
  if (state === "empty") return `No records to check ${when}`;
  return `${count(records, "record")} verified in ${count(files, "file")}, ${when}`;
}

export function ChainState(): VNode | null {
  const { data: chain, failure, refresh } = usePoll("chain", 3000, () => ask("GET /api/chain"));
  const again = useAction();
  if (failure) return <Badge tone="warn">Chain state unknown</Badge>;
  if (!chain) return null;
  const { label, tone } = STATES[chain.state];
  const check = (): Promise<void> => again.run(() => ask("POST /api/chain/check").then(refresh));
  return (
    <>
      <div class="chain">
        <span class="muted">{extentOf(chain)}</span>
        <Badge tone={tone}>{label}</Badge>
        <button type="button" aria-busy={again.busy} onClick={check}>
          Check again
        </button>
      </div>
      {chain.state === "intact" && (
        <details class="chain-limits muted">
          <summary>What this does not prove</summary>
          {chain.limits.map((limit) => (
            <p key={limit}>It does not prove {limit.replaceAll("`", '"')}.</p>
          ))}
        </details>
      )}
      {again.problem && <p class="notice bad">{again.problem}</p>}
      {chain.problems.map((problem) => (
        <p key={problem} class={`notice ${tone}`}>
          {visible(problem)}
        </p>
      ))}
    </>
  );
}
