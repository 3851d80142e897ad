import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { visible } from "../../json/readable.ts";
import { integer } from "../format.ts";
import { Empty } from "../parts/empty.tsx";
import { Loaded } from "../parts/loaded.tsx";
import type { Polled } from "../poll.ts";
import type { Listing } from "./listing.ts";

const FIRST_ROWS = 10;
const MORE_ROWS = 100;

interface Props<Row> {
  title: string;
  from: Polled<Listing<Row>>;
  search: string;
  /** What the search looks in. */
  wordsOf(row: Row): (string | undefined)[];
  none: string;
  /** Shown where no running process uses the feature. */
  off: ComponentChildren;
  children(row: Row): ComponentChildren;
}

/** One list of the People page. It calls itself empty only if every process has answered. */
export function Section<Row extends { id: string }>({
  title,
  from,
  search,
  wordsOf,
  none,
  off,
  children,
}: Props<Row>): VNode {
  const [most, setMost] = useState(FIRST_ROWS);
  const wanted = search.trim().toLowerCase();
  const all = from.data?.rows ?? [];
  const rows = all.filter((row) => wordsOf(row).some((word) => word?.toLowerCase().includes(wanted)));
  const body = ({ doubt, off: isOff }: Listing<Row>): VNode => (
    <>
      {doubt && all.length > 0 && <p class="notice warn">This list may be incomplete. {visible(doubt)}</p>}
      {isOff && all.length > 0 && <p class="notice quiet">Not in use. {off}</p>}
      {all.length === 0 && (
        <Empty title={doubt ? "Cannot tell" : isOff ? "Not in use" : none}>
          {doubt ? visible(doubt) : isOff && off}
        </Empty>
      )}
      {all.length > 0 && rows.length === 0 && <Empty title="Nothing matches" />}
      <ul>
        {rows.slice(0, most).map((row) => (
          <li key={row.id}>{children(row)}</li>
        ))}
      </ul>
      {rows.length > most && (
        <footer>
          Showing {integer(most)} of {integer(rows.length)}
          <button type="button" onClick={() => setMost(most + MORE_ROWS)}>
            Show more
          </button>
        </footer>
      )}
    </>
  );
  return (
    <section class="card people" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {all.length > 0 && (
          <span class="muted">
            {wanted && `${integer(rows.length)} of `}
            {integer(all.length)}
          </span>
        )}
      </header>
      <Loaded from={from}>{body}</Loaded>
    </section>
  );
}
