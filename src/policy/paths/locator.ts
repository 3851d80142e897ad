import { PathBudget, STEPS_TO_PLACE, STEPS_TO_READ } from "./budget.ts";
import { loosely, possiblyUnder } from "./compare.ts";
import { HOME_PREFIX, type LocalHost } from "./host.ts";
import type { LinkResolver } from "./links.ts";
import {
  checkLength,
  IS_WINDOWS,
  joined,
  MAX_PATH,
  type SplitPath,
  shortened,
  spellingsOf,
  split,
  withoutParents,
} from "./spelling.ts";

/** About a second's work, for a check that lets other calls run meanwhile. */
const MAX_STRINGS = 200_000;
/** A text costs one more step for this many characters. */
const CHARACTERS_A_STEP = 256;
/** Past this many paths, listing a folder once is cheaper than looking for each in it. */
const LIST_AFTER = 16;

/** Finds where one server may take paths to lead. Use one for one call, since the disk changes. */
export class Locator {
  readonly windows: boolean;
  readonly host: LocalHost | undefined;
  private readonly links: LinkResolver | undefined;
  private firstNames: Map<string, Set<string> | "any"> | undefined;
  private placed = 0;
  private readonly budget: PathBudget;

  constructor(host: LocalHost | undefined, windows = IS_WINDOWS, budget = new PathBudget(MAX_STRINGS)) {
    this.budget = budget;
    this.windows = windows;
    // A folder of another platform is not on this disk.
    this.host = windows === IS_WINDOWS ? host : undefined;
    this.links = this.host && budget.links(this.host.cwd);
  }

  /** Each way in which the server might read a text as a path. */
  readings(text: string): SplitPath[] {
    checkLength(text);
    const spellings = [...spellingsOf(text)];
    const { host } = this;
    const atHome = host
      ? spellings.filter((each) => HOME_PREFIX.test(each)).map((each) => each.replace(HOME_PREFIX, () => host.home))
      : [];
    const paths = [...spellings, ...atHome].map((each) => split(each, this.windows));
    for (const { names } of paths)
      this.budget.spend(STEPS_TO_READ + (names.length >> 2) + Math.floor(text.length / CHARACTERS_A_STEP));
    return text.length > MAX_PATH ? paths.map(shortened) : paths;
  }

  /**
   * Everywhere that a path may lead, by its text and on disk. A relative one starts from each of `bases`. Places that
   * can have nothing to do with the `guarded` paths may be left out, so those must be the same for the whole call.
   */
  places(path: SplitPath, bases: readonly string[], guarded: readonly string[]): string[] {
    const isWhole = path.root !== "" && !(this.windows && path.root === "/");
    let starts = isWhole ? [path.root] : bases;
    const [first] = path.names;
    if (++this.placed > LIST_AFTER && first !== undefined && !this.windows && !path.names.includes("..")) {
      const name = loosely(first, false);
      starts = starts.filter((base) => this.mayStartWith(base, name, guarded));
    }
    return [...new Set(starts.flatMap((base) => [this.written(path, base), ...this.onDisk(path, base)]))];
  }

  /** Where a path leads by its text alone. */
  written(path: SplitPath, base: string): string {
    this.budget.spend(path.names.length + STEPS_TO_PLACE);
    return joined(withoutParents(this.absolute(path, base)));
  }

  /** Where it may lead on disk: servers resolve `..` before or after links, and may act on a last link itself. */
  onDisk(path: SplitPath, base: string): string[] {
    const { links } = this;
    if (!links) return [this.written(path, base)];
    const whole = this.absolute(path, base);
    const climbs = whole.names.includes("..");
    if (!climbs && path.root && links.isPlain(whole)) return [joined(whole)];
    const orders = climbs ? [whole, withoutParents(whole)] : [whole];
    return orders.flatMap((each) => [links.resolve(each), links.resolve(each, false)]);
  }

  /** A folder of the config's as written and as it is on disk. */
  formsOf(folder: string): string[] {
    const path = withoutParents(split(folder, this.windows));
    return [...new Set([joined(path), this.links?.resolve(path) ?? joined(path)])];
  }

  possiblyUnder(path: string, folder: string): boolean {
    return possiblyUnder(path, folder, this.windows, this.host !== undefined);
  }

  /** A path without `..` matters only if its first name is on disk, where it may be a link, or leads to a guarded path. */
  private mayStartWith(base: string, name: string, guarded: readonly string[]): boolean {
    this.firstNames ??= new Map();
    const names = this.firstNames.getOrInsertComputed(base, () => {
      const forms = this.formsOf(base);
      if (forms.some((form) => guarded.some((path) => this.possiblyUnder(form, path)))) return "any";
      const toward = forms.flatMap((form) =>
        guarded
          .filter((path) => this.possiblyUnder(path, form))
          .map((path) => path.split("/")[form.split("/").length - 1] ?? ""),
      );
      return new Set([...toward, ...(this.links?.list(base).keys() ?? [])].map((each) => loosely(each, false)));
    });
    return names === "any" || names.has(name);
  }

  private absolute(path: SplitPath, base: string): SplitPath {
    // On Windows, a path that begins with a slash is on the drive of its base.
    if (path.root && !(this.windows && path.root === "/")) return path;
    const start = split(base, this.windows);
    return { root: start.root, names: path.root ? path.names : start.names.concat(path.names) };
  }
}
