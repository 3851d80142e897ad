import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { isAmong } from "../../config/who.ts";
import { visible } from "../../json/readable.ts";
import { moment } from "../format.ts";
import { Badge } from "../parts/badge.tsx";
import { Filter } from "../parts/filter.tsx";
import { processLabel, type ViewProps } from "../system.ts";
import { block, type Change, clearMarks, unblock, unlink } from "./changes.ts";
import { Confirm } from "./confirm.tsx";
import { useListing } from "./listing.ts";
import { Section } from "./section.tsx";

const STATUS = {
  linked: { tone: "good", label: "Linked" },
  refused: { tone: "warn", label: "Refused by the server" },
  ended: { tone: "quiet", label: "Ended" },
} as const;

function Who({ id, detail }: { id: string; detail?: string }): VNode {
  return (
    <div>
      <strong>
        <bdi>{visible(id)}</bdi>
      </strong>
      {detail && <p class="muted">{visible(detail)}</p>}
    </div>
  );
}

export function PeopleView({ system, params }: ViewProps): VNode {
  const [blocks, marks, accounts] = [useListing("blocks"), useListing("marks"), useListing("accounts")];
  const [change, setChange] = useState<Change>();
  const [last, setLast] = useState("");
  const search = params.search ?? "";
  const blocked = new Set(blocks.data?.rows.flatMap(({ who, covers = [] }) => [who, ...covers]));
  const isBlocked = (id: string): boolean => {
    const email = accounts.data?.rows.find((row) => row.who === id && row.email)?.email;
    return blocked.has(id) || isAmong({ id, email, groups: [] }, [...blocked]);
  };
  const button = (one: Change): VNode => (
    <button type="button" onClick={() => setChange(one)}>
      {one.verb}
    </button>
  );
  // `local` is nobody in particular, and cannot be blocked.
  const blockButton = (who: string): VNode | false =>
    isBlocked(who) ? <Badge tone="bad">Blocked</Badge> : who !== "local" && button(block(who));
  const closed = (): void => {
    setChange(undefined);
    for (const list of [blocks, marks, accounts]) list.refresh();
  };
  return (
    <>
      <div class="heading">
        <h1>People</h1>
        <span class="muted" role="status">
          {visible(last)}
        </span>
        <div class="filters">
          <Filter name="search" label="Search people" params={params} />
          <button type="button" onClick={() => setChange(block())}>
            Block a caller
          </button>
        </div>
      </div>
      <Section
        title="Blocked"
        from={blocks}
        search={search}
        wordsOf={({ who }) => [who]}
        none="Nobody is blocked"
        off={
          <>
            A block applies under <code>manifold serve</code>, to callers with a key or a token.
          </>
        }
      >
        {({ who, by, since }) => (
          <>
            <Who id={who} />
            <p class="muted">
              Since {moment(Date.parse(since))}, by <bdi>{visible(by)}</bdi>
            </p>
            <div class="actions">{button(unblock(who))}</div>
          </>
        )}
      </Section>
      <Section
        title="Marks"
        from={marks}
        search={search}
        wordsOf={(row) => [row.caller, ...row.marks.map(({ name }) => name)]}
        none="No caller has a mark"
        off={
          <>
            Set <code>policy.marks</code> to mark a caller with what it reads.
          </>
        }
      >
        {({ caller, process, marks }) => (
          <>
            <Who id={caller} detail={caller === "local" ? processLabel(system, process) : undefined} />
            <div>
              {marks.map(({ name, origins }) => (
                <p key={name}>
                  <bdi class="info toned">{visible(name)}</bdi>{" "}
                  <span class="muted">from {visible(origins.join(", "))}</span>
                </p>
              ))}
            </div>
            <div class="actions">
              {blockButton(caller)}
              {button(clearMarks(caller))}
            </div>
          </>
        )}
      </Section>
      <Section
        title="Linked accounts"
        from={accounts}
        search={search}
        wordsOf={({ who, email, server }) => [who, email, server]}
        none="Nobody has linked an account"
        off={
          <>
            Under <code>manifold serve</code>, each caller links their own account at a remote server that wants OAuth.
          </>
        }
      >
        {(account) => (
          <>
            <Who id={account.who} detail={account.email} />
            <div>
              <bdi>{visible(account.server)}</bdi>{" "}
              <Badge tone={STATUS[account.status].tone}>{STATUS[account.status].label}</Badge>
              <p class="muted">Since {moment(Date.parse(account.linkedAt))}</p>
            </div>
            <div class="actions">
              {blockButton(account.who)}
              {button(unlink(account))}
            </div>
          </>
        )}
      </Section>
      {change && <Confirm change={change} onDone={setLast} onClose={closed} />}
    </>
  );
}
