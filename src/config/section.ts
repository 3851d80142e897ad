import type * as z from "zod";
import type { Position } from "./error.ts";
import { nearest } from "./nearest.ts";
import { closest, label, type Path, SERVER_LISTS, type Setting } from "./setting.ts";
import type { Source } from "./source.ts";
import { wholeStandIn } from "./stand-ins.ts";
import { expand, type Place } from "./variables.ts";

const SHAPES: Record<string, string> = {
  array: "a list, such as [a, b]",
  object: 'a mapping of "key: value" pairs',
  record: 'a mapping of "key: value" pairs',
  string: "text. Put it in quotes",
};

/** A part of the file that one schema checks. Problems are reported where they were written. */
export class Section {
  readonly source: Source;
  /** Its keys under which some value could not be resolved. */
  readonly unresolvedKeys = new Set<PropertyKey | undefined>();
  readonly #setting: Setting;
  readonly #path: Path;
  readonly #inserted = new Map<PropertyKey | undefined, string[]>();
  /**
   * Scalars whose variables could not be expanded. That has been reported, so schema errors about them are left
   * out.
   */
  readonly #unexpanded = new Set<Setting>();
  /** Scalars that variables have filled in. If one is not valid, the fault may lie with the variable. */
  readonly #filled = new Set<Setting>();
  /** Scalars that hold a stand-in, each with how many the schema has refused. */
  readonly #standIns = new Map<Setting, number>();

  constructor(source: Source, setting: Setting, path: Path) {
    this.source = source;
    this.#setting = setting;
    this.#path = path;
  }

  parse<Schema extends z.ZodType>(schema: Schema): z.output<Schema> | undefined {
    const result = schema.safeParse(this.#plain(this.#setting, []), { error: explain });
    if (this.#tryOtherStandIns(result.error?.issues ?? [])) return this.parse(schema);
    for (const issue of result.error?.issues ?? []) this.#reportIssue(issue, []);
    return this.#unexpanded.size ? undefined : result.data;
  }

  /** After `parse` has failed: what is valid, without the values that could not be resolved. It reports nothing new. */
  parseResolved<Schema extends z.ZodType>(schema: Schema): z.output<Schema> | undefined {
    const data = this.#plain(this.#resolved(this.#setting), []);
    const { error, data: whole } = schema.safeParse(data);
    if (!error) return whole;
    const faulty = new Set(error.issues.map(({ path }) => path[0]));
    return schema.safeParse(Object.fromEntries(Object.entries(data ?? {}).filter(([key]) => !faulty.has(key)))).data;
  }

  offsetOf(path: Path): number {
    return closest(this.#setting, path).offset;
  }

  positionOf(path: Path): Position {
    return this.source.positionAt(this.offsetOf(path));
  }

  /** The data at `path`, with its numbers and booleans as such. */
  data(path: Path): unknown {
    return this.#plain(closest(this.#setting, path), path, true);
  }

  /** `predicate` continues a sentence that starts with the setting's name. `hint` is a sentence to follow it. */
  report(path: Path, predicate: string, hint?: string): void {
    if (this.#unexpanded.has(closest(this.#setting, path))) return;
    const fault = `${label([...this.#path, ...path])} ${predicate}`;
    this.source.report(this.offsetOf(path), hint ? `${fault} ${hint}` : fault, hint && fault);
  }

  /** As `report`, for a fault in a variable or a file that the setting draws on. */
  reportUnresolved(path: Path, predicate: string): void {
    this.unresolvedKeys.add(path[0]);
    this.source.reportUnresolved(this.offsetOf(path), `${label([...this.#path, ...path])} ${predicate}`);
  }

  /** The values that variables put under a key. */
  insertedInto(key: string): string[] {
    return this.#inserted.get(key) ?? [];
  }

  #resolved(setting: Setting): Setting {
    const { value } = setting;
    const isResolved = (child: Setting): boolean => !this.#unexpanded.has(child);
    if (Array.isArray(value))
      return { ...setting, value: value.filter(isResolved).map((item) => this.#resolved(item)) };
    if (!(value instanceof Map)) return setting;
    const entries = [...value].filter(([, child]) => isResolved(child));
    return { ...setting, value: new Map(entries.map(([key, child]) => [key, this.#resolved(child)])) };
  }

  #plain(setting: Setting, path: Path, typed = false): unknown {
    const { value, spelling, offset, literal } = setting;
    if (typed && literal !== undefined) return literal;
    if (value === null) return spelling && isText(spelling, path) ? spelling : null;
    if (Array.isArray(value)) return value.map((item, index) => this.#plain(item, [...path, index], typed));
    if (value instanceof Map) {
      return Object.fromEntries([...value].map(([key, child]) => [key, this.#plain(child, [...path, key], typed)]));
    }
    const expansion = expand(this.source, value, offset, placeOf([...this.#path, ...path]));
    if (!expansion) {
      this.#unexpanded.add(setting);
      this.unresolvedKeys.add(path[0]);
    } else if (expansion.text !== value) this.#filled.add(setting);
    for (const text of expansion?.inserted ?? []) this.#inserted.getOrInsertComputed(path[0], () => []).push(text);
    if (!expansion?.hasStandIn) return expansion?.text ?? value;
    return wholeStandIn(this.#standIns.getOrInsert(setting, 0)) ?? expansion.text;
  }

  /** Moves each stand-in that was refused on to the next. Returns whether any had a next. */
  #tryOtherStandIns(issues: readonly z.core.$ZodIssue[]): boolean {
    const leaves = (issue: z.core.$ZodIssue, above: Path): Path[] => {
      const path = [...above, ...issue.path];
      const inner = issue.code === "invalid_union" ? issue.errors.flat() : [];
      return [path, ...inner.flatMap((each) => leaves(each, path))];
    };
    let hasNext = false;
    for (const setting of new Set(
      issues.flatMap((issue) => leaves(issue, [])).map((path) => closest(this.#setting, path)),
    )) {
      const failures = this.#standIns.get(setting);
      if (failures === undefined || !wholeStandIn(failures + 1)) continue;
      this.#standIns.set(setting, failures + 1);
      hasNext = true;
    }
    return hasNext;
  }

  #reportIssue(issue: z.core.$ZodIssue, above: Path): void {
    const path = [...above, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      const known = issue.message.split(" ");
      for (const key of issue.keys) this.report([...path, key], "is not a setting.", hintFor(key, known));
      return;
    }
    // Of a union's alternatives, the one that got past the outer shape is the one that was meant.
    const inner =
      issue.code === "invalid_union"
        ? issue.errors.find((found) => found.some((one) => one.path.length || one.code === "unrecognized_keys"))
        : issue.code === "invalid_key" && issue.issues;
    if (inner) for (const one of inner) this.#reportIssue(one, path);
    else if (this.#isFaultOfVariable(issue, path)) this.reportUnresolved(path, issue.message);
    else this.report(path, issue.message);
  }

  /** No text can stand for a list or a mapping, whatever a variable holds. */
  #isFaultOfVariable(issue: z.core.$ZodIssue, path: Path): boolean {
    if (issue.code === "invalid_type" && issue.expected in SHAPES) return false;
    return this.#filled.has(closest(this.#setting, path));
  }
}

function placeOf([list, _server, key, part]: Path): Place {
  if (!SERVER_LISTS.has(String(list))) return undefined;
  if (key === "args" || key === "env" || key === "cwd" || (key === "sandbox" && part !== "network")) return "launch";
  return key === "headers" ? key : undefined;
}

/** YAML reads `~` and `null` as no value, but to a program they are text, and to a path `~` is the home folder. */
function isText(spelling: string, [key]: Path): boolean {
  return (
    key === "args" || key === "env" || (spelling === "~" && (key === "cwd" || key === "roots" || key === "sandbox"))
  );
}

function hintFor(key: string, known: string[]): string {
  if (/[:=]/.test(key)) return 'Write "key: value", with a space after the colon.';
  const [match] = nearest(key, known);
  return match ? `Did you mean "${match}"?` : `The settings here are ${known.join(", ")}.`;
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  // A finished issue no longer knows its schema, so the known keys travel in the message.
  if (issue.code === "unrecognized_keys") return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
  if (issue.input === undefined) return "is missing. Add it.";
  if (issue.code === "invalid_value") {
    const options = issue.values.map(String);
    const [match] = typeof issue.input === "string" ? nearest(issue.input, options) : [];
    return `must be one of ${options.join(", ")}.${match ? ` Did you mean "${match}"?` : ""}`;
  }
  if (issue.code !== "invalid_type") return undefined;
  if (issue.input !== null) return `must be ${SHAPES[issue.expected] ?? issue.expected}.`;
  return `has no value. ${issue.expected === "array" ? "Write [] for an empty list" : "Give it one"}, or remove it.`;
}
