import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count } from "../format.ts";

const STRING = /"([^"\\\n]*(?:\\.[^"\\\n]*)*)"/g;
const ESCAPE = /((?:\\u[0-9a-f]{4})+|\\["\\/bfnrt])/;
const INVISIBLE_ESCAPE = /((?:\\u[0-9a-f]{4})+|\\\\)/;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
/** Past this many parts the text is still shown rightly, but an element for each would stall the page. */
const MAX_PARTS = 2000;

function marked(text: string, escapes: RegExp): ComponentChildren {
  const parts = text.split(escapes);
  if (parts.length > MAX_PARTS) return text;
  return parts.map((part, at) => {
    if (at % 2 === 0) return part;
    return part[1] === "u" ? (
      <mark key={at} dir="ltr">
        {part}
      </mark>
    ) : (
      <bdi key={at} dir="ltr">
        {part}
      </bdi>
    );
  });
}

/** Draws the piece of a text that starts at `from`. `plain` draws any stretch of it, with its escapes marked. */
export type DrawPiece = (piece: string, from: number, plain: (text: string) => ComponentChildren) => ComponentChildren;

/**
 * Text that has been through `visible` or `readable`, with its escapes marked so that they catch the eye. Each quoted
 * string with right-to-left letters is isolated, so that it cannot change places with a key or another value.
 */
export function isolated(text: string, draw: DrawPiece = (piece, _, plain) => plain(piece)): ComponentChildren {
  if (!RIGHT_TO_LEFT.test(text)) return draw(text, 0, (each) => marked(each, INVISIBLE_ESCAPE));
  const parts = text.split(STRING);
  if (parts.length > MAX_PARTS || text.split(ESCAPE).length > MAX_PARTS) {
    const isolate = (whole: string, inside: string): string =>
      RIGHT_TO_LEFT.test(inside) ? `"\u2068${inside}\u2069"` : whole;
    return marked(text.replace(STRING, isolate), INVISIBLE_ESCAPE);
  }
  let from = 0;
  return parts.map((part, at) => {
    const drawn = draw(part, from, (each) => marked(each, ESCAPE));
    from += part.length + '"'.length;
    return at % 2 ? ['"', <bdi key={at}>{drawn}</bdi>, '"'] : drawn;
  });
}

/** A block of `isolated` text. One that is too tall scrolls, and says so, followed by `ifCut`. */
export function Code({ text, label, ifCut }: { text: string; label: string; ifCut?: string }): VNode {
  const content = useMemo(() => isolated(text), [text]);
  const box = useRef<HTMLPreElement>(null);
  const [size, setSize] = useState<string>();
  useLayoutEffect(() => {
    const pre = box.current as HTMLPreElement;
    const whole = `${count(text.split("\n").length, "line")} (${count(text.length, "character")})`;
    const observer = new ResizeObserver(() => setSize(pre.scrollHeight > pre.clientHeight + 1 ? whole : undefined));
    observer.observe(pre);
    return () => observer.disconnect();
  }, [text]);
  return (
    <figure class="code" aria-label={label}>
      <pre ref={box} tabIndex={size ? 0 : undefined}>
        {content}
      </pre>
      {size && (
        <figcaption class={ifCut ? "notice warn" : "muted"}>
          Only a part of {size} is in view. {ifCut}
        </figcaption>
      )}
    </figure>
  );
}
