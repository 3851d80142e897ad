import { randomBytes } from "node:crypto";
import type { Route } from "../../catalog/route.ts";
import type { Limits } from "../../config/types.ts";
import type { View } from "../../gateway/view.ts";
import type { Json } from "../../json/json.ts";
import { amend, arrayOf } from "../../json/splice.ts";
import { complete, type Outcome } from "../../protocol/outcome.ts";
import { textBlock, toolError } from "../../protocol/tool-results.ts";
import { formatDuration } from "../../util/duration.ts";
import { Tally } from "../../util/tally.ts";

export const READ_RESULT = "read_result";

/** What an entry costs besides its text, roughly. */
const OVERHEAD = 1024;
const WIDEST_CHARACTER = 4;
const encoder = new TextEncoder();

/** How much of a text fits in so many bytes of UTF-8, in UTF-16 units. It never splits a character. */
export function fitting(text: string, bytes: number): number {
  return encoder.encodeInto(text, Buffer.allocUnsafe(Math.min(bytes, text.length * 3))).read;
}

export interface Cut {
  owner: string;
  /** The tool that gave it, or those that a script called. */
  routes: readonly Route[];
  /** All of the result's text. */
  text: string;
  pageBytes: number;
}

const costOf = ({ text }: Cut): number => text.length * 2 + OVERHEAD;

/** The text of results that were cut short, kept for a while so that their callers can read on. */
export class CutResults {
  private readonly kept = new Map<string, Cut & { expiry: NodeJS.Timeout }>();
  private readonly byOwner = new Tally();
  private bytes = 0;
  private readonly limits: () => Limits;
  private readonly lasting: boolean;

  /** `lasting` is false for a command, which exits before anybody could read on. */
  constructor(limits: () => Limits, lasting = true) {
    this.limits = limits;
    this.lasting = lasting;
  }

  /** Returns the note for the end of the first part, which stops at `shown`. */
  keep(cut: Cut, shown: number): string {
    const { keptResults, keptResultTime } = this.limits();
    if (!this.lasting) return `${position(cut, shown)} A client could read on with ${READ_RESULT}.]`;
    if (costOf(cut) > keptResults) {
      return `${position(cut, shown)} The rest is too large to keep (limits.keptResults). Ask the tool for less.]`;
    }
    const id = randomBytes(12).toString("base64url");
    this.count(cut, 1);
    while (this.bytes > keptResults && this.kept.size > 0) this.drop(this.mostDispensable());
    this.kept.set(id, { ...cut, expiry: setTimeout(() => this.drop(id), keptResultTime).unref() });
    return this.readOn(id, cut, shown);
  }

  /** Another caller's cursor is as unknown as one that has expired, and so is that of a tool that is now hidden. */
  async read(view: View, args: Json | undefined, reveal: (route: Route) => Promise<void>): Promise<Outcome> {
    const [, id = "", offset] = /^([\w-]+)\.(\d+)$/.exec(args?.get("cursor")?.string ?? "") ?? [];
    const cut = this.kept.get(id);
    const start = Number(offset);
    if (
      cut?.owner !== view.caller.id ||
      start >= cut.text.length ||
      !cut.routes.every((route) => mayUse(view, route))
    ) {
      return toolError('The "cursor" is unknown or has expired. Copy it from the note, or call the tool again.');
    }
    cut.expiry.refresh();
    for (const route of cut.routes) await reveal(route);
    const end = start + fitting(cut.text.slice(start), Math.max(cut.pageBytes, WIDEST_CHARACTER));
    const note = end < cut.text.length ? this.readOn(id, cut, end) : "[End of the result.]";
    return complete(amend(undefined, { content: arrayOf([cut.text.slice(start, end), note].map(textBlock)) }));
  }

  private readOn(id: string, cut: Cut, shown: number): string {
    const time = formatDuration(this.limits().keptResultTime);
    return `${position(cut, shown)} To read on, call ${READ_RESULT} with {"cursor":"${id}.${shown}"} within ${time}.]`;
  }

  /** The oldest of the caller who holds the most, so that one caller cannot push out everyone else's. */
  private mostDispensable(): string {
    const held = ([, { owner }]: [string, Cut]): number => this.byOwner.of(owner);
    return [...this.kept].reduce((worst, each) => (held(each) > held(worst) ? each : worst))[0];
  }

  private drop(id: string): void {
    const cut = this.kept.get(id);
    if (!cut) return;
    this.kept.delete(id);
    clearTimeout(cut.expiry);
    this.count(cut, -1);
  }

  private count(cut: Cut, sign: 1 | -1): void {
    this.bytes += sign * costOf(cut);
    this.byOwner.add(cut.owner, sign * costOf(cut));
  }
}

function position({ text }: Cut, shown: number): string {
  return `[Cut by the gateway after ${shown} of ${text.length} characters.`;
}

function mayUse(view: View, { server, name, exposed, definition }: Route): boolean {
  const route = view.catalog.sections.get(server.name)?.route("tools", name, exposed, definition);
  return route !== undefined && !view.hides(route);
}
