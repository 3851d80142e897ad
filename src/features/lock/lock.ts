import type { CatalogSection } from "../../catalog/section.ts";
import type { ServerConfig } from "../../config/types.ts";
import { Json } from "../../json/json.ts";
import { excerpt } from "../../json/strings.ts";
import { LISTS } from "../../protocol/lists.ts";
import { credentialScrubber } from "../../secrets/credentials.ts";
import { redactData } from "../../secrets/redact-json.ts";
import type { Scrub } from "../../secrets/spans.ts";
import { byPinnedKind, type LockFile, PINNED, PINNED_KINDS, type PinnedKind, type Pins } from "./lock-file.ts";

/** Where a server differs from the lock. */
export interface Change {
  server: string;
  /** The list that it is in, unless that is the tools. */
  list?: Exclude<PinnedKind, "tools">;
  /** The server's own name for the tool or other item; absent for its instructions. */
  tool: string | undefined;
  kind: "new" | "changed" | "removed";
  /** The forms of it as canonical JSON: one, unless the server shows different clients different ones. */
  pinned: string[];
  current: string[];
}

/** What a server shows to one kind of client. */
export interface Shown {
  instructions?: string | undefined;
  lists: { [Kind in PinnedKind]?: { items: readonly Json[] } | undefined };
}

export const noPins = (): Pins => ({ instructions: new Set(), ...byPinnedKind(() => new Map()) });

const nameOf = (kind: PinnedKind, item: Json): string => item.get(LISTS[kind].key)?.string ?? "";

/** Such as `tool "read"`. */
export function subjectOf({ list, tool }: Change): string {
  return tool === undefined ? "instructions" : `${PINNED[list ?? "tools"]} "${excerpt(tool)}"`;
}

/** The lock is for version control, so a credential that a server repeats stays out of it. */
const formOf = (value: Json, scrub: Scrub): string => redactData(value, scrub).canonical;
const linesOf = (text: string, scrub: Scrub): string => Json.of(scrub(text).split("\n")).canonical;

export function pinsOf(server: ServerConfig, listings: readonly Shown[]): Pins {
  const scrub = credentialScrubber([server]);
  const pins = noPins();
  for (const { instructions, lists } of listings) {
    if (instructions) pins.instructions.add(linesOf(instructions, scrub));
    for (const kind of PINNED_KINDS) {
      for (const item of lists[kind]?.items ?? [])
        pins[kind].getOrInsert(nameOf(kind, item), new Set()).add(formOf(item, scrub));
    }
  }
  return pins;
}

/** A pin may hold in clear what the config has since made a credential. */
function scrubbed(pins: Pins, scrub: Scrub): Pins {
  const each = (forms: Set<string>, rewrite: (form: Json) => string): Set<string> =>
    new Set([...forms].map((form) => rewrite(Json.scan(Buffer.from(form)))));
  return {
    instructions: each(pins.instructions, ({ items }) => linesOf(items.map((line) => line.string).join("\n"), scrub)),
    ...byPinnedKind(
      (kind) => new Map([...pins[kind]].map(([name, forms]) => [name, each(forms, (form) => formOf(form, scrub))])),
    ),
  };
}

export function differences(server: string, pinned: Pins, current: Pins): Change[] {
  const items = PINNED_KINDS.flatMap((list) =>
    [...new Set([...pinned[list].keys(), ...current[list].keys()])].sort().map((name): Item => ({ list, name })),
  );
  return [undefined, ...items].flatMap((item): Change[] => {
    const [before, now] = [formsIn(pinned, item), formsIn(current, item)];
    return before.join() === now.join() ? [] : [changeOf(server, item, before, now)];
  });
}

/** Where one is optional, its absence means the instructions. */
interface Item {
  list: PinnedKind;
  name: string;
}

function formsIn(pins: Pins, item: Item | undefined): string[] {
  return [...((item ? pins[item.list].get(item.name) : pins.instructions) ?? [])].sort();
}

function changeOf(server: string, item: Item | undefined, pinned: string[], current: string[]): Change {
  const kind = pinned.length === 0 ? "new" : current.length === 0 ? "removed" : "changed";
  return { server, ...(item && item.list !== "tools" && { list: item.list }), tool: item?.name, kind, pinned, current };
}

/** Holds back what `gateway.lock` does not pin. */
export class Lock {
  /** Hears of a change each time that it is held back. */
  onHold: ((change: Change) => void) | undefined;
  private readonly prepared = new WeakMap<ServerConfig, { scrub: Scrub; pins: Pins }>();
  private readonly lastHeld = new WeakMap<CatalogSection, { parts: Set<unknown>; changes: Change[] }>();
  private readonly file: LockFile;

  constructor(file: LockFile) {
    this.file = file;
  }

  get damage(): string | undefined {
    return this.file.damage;
  }

  pinned(server: ServerConfig): Pins {
    return this.prepare(server).pins;
  }

  /** The reason to hide a tool or other item, if there is one. */
  holds(server: ServerConfig, list: PinnedKind, definition: Json): string | undefined {
    const form = formOf(definition, this.prepare(server).scrub);
    const change = this.hold(server, { list, name: nameOf(list, definition) }, form);
    return change && `lock:${this.damage ? "damaged" : change.kind}`;
  }

  holdsInstructions(server: ServerConfig, text: string): boolean {
    return this.hold(server, undefined, linesOf(text, this.prepare(server).scrub)) !== undefined;
  }

  /** The part of what a server shows that is held back, and that its allow and deny lists would let through. */
  heldOf(section: CatalogSection, listings: readonly Shown[]): Change[] {
    // The dashboard asks every second, and a list is replaced, never changed.
    const parts = new Set(listings.flatMap(({ instructions, lists }) => [instructions, ...Object.values(lists)]));
    const last = this.lastHeld.get(section);
    if (last?.parts.size === parts.size && last.parts.isSubsetOf(parts)) return last.changes;
    const changes = this.compare(section, listings);
    this.lastHeld.set(section, { parts, changes });
    return changes;
  }

  private compare(section: CatalogSection, listings: readonly Shown[]): Change[] {
    const { server } = section;
    const allowed = byPinnedKind((kind) => {
      // Instances share the items of equal lists.
      const items = [...new Set(listings.flatMap(({ lists }) => lists[kind]?.items ?? []))];
      return { items: items.filter((item) => section.allows(LISTS[kind].primitive, nameOf(kind, item), item)) };
    });
    const shown = [{ lists: allowed }, ...listings.map(({ instructions }) => ({ instructions, lists: {} }))];
    return differences(server.name, this.pinned(server), pinsOf(server, shown))
      .map((change) => ({ ...change, current: change.current.filter((form) => !change.pinned.includes(form)) }))
      .filter(({ current }) => current.length > 0);
  }

  private hold(server: ServerConfig, item: Item | undefined, form: string): Change | undefined {
    const pinned = formsIn(this.prepare(server).pins, item);
    if (pinned.includes(form)) return undefined;
    const change = changeOf(server.name, item, pinned, [form]);
    this.onHold?.(change);
    return change;
  }

  private prepare(server: ServerConfig): { scrub: Scrub; pins: Pins } {
    let prepared = this.prepared.get(server);
    if (!prepared) {
      const scrub = credentialScrubber([server]);
      prepared = { scrub, pins: scrubbed(this.file.servers.get(server.name) ?? noPins(), scrub) };
      this.prepared.set(server, prepared);
    }
    return prepared;
  }
}
