import { existsSync } from "node:fs";
import type { ArgumentKind } from "../../policy/paths/argument-kinds.ts";
import type { LocalHost } from "../../policy/paths/host.ts";
import { Locator } from "../../policy/paths/locator.ts";
import { foldersAbove, IS_WINDOWS, type SplitPath, split } from "../../policy/paths/spelling.ts";
import type { OwnPaths } from "../../upstream/own-paths.ts";

/** One string of a call, and what is known of its use. */
export interface Candidate {
  text: string;
  kind: ArgumentKind;
  /** Set if the call moves, copies or deletes what the text names, or puts something there. */
  role: "source" | "destination" | undefined;
}

/** What all the strings of one call have in common. */
export interface CallPlace {
  locator: Locator;
  /** The server may use these, though they lie in the state folder. */
  exempt: readonly string[];
  /** The repository that the call works in, from which its relative paths start. */
  repository: string | undefined;
}

/** The gateway's own paths as they lie on disk, and the folders from which one server might reach them. */
export class OwnPathSearch {
  private readonly files: string[];
  private readonly folders: string[];
  private readonly all: string[];
  /** The folders that the server has been given. */
  private readonly roots: string[];
  private readonly cwd: string;
  /** A server runs in the config's folder by default, which does not make every relative path one in there. */
  private readonly runsInOwnFolder: boolean;

  constructor(own: OwnPaths, host: LocalHost) {
    const locator = new Locator(host);
    this.files = own.files.flatMap((path) => locator.formsOf(path));
    this.folders = own.folders.flatMap((path) => locator.formsOf(path));
    this.all = [...this.files, ...this.folders];
    this.cwd = host.cwd;
    this.runsInOwnFolder = this.folders.some((folder) => host.cwd.startsWith(folder));
    // A client may give any folder, and those that matter lie above.
    const above = host.hasClientRoots ? this.all.flatMap((path) => foldersAbove(path, IS_WINDOWS)) : [];
    const outside = above.filter((base) => !this.folders.some((folder) => base.startsWith(folder)));
    this.roots = [...new Set([...host.given, ...outside])];
  }

  finds({ text, kind, role }: Candidate, { locator, exempt, repository }: CallPlace): boolean {
    const { files, folders, all, cwd } = this;
    const isIn = (paths: readonly string[], place: string): boolean =>
      paths.some((path) => locator.possiblyUnder(place, path));
    // A destination that exists is a folder to put something into. One that does not would be created whole.
    const carriesOwn = (place: string): boolean =>
      role !== undefined &&
      all.some((path) => locator.possiblyUnder(path, place)) &&
      (role === "source" || !existsSync(place));
    const isOwn = (place: string): boolean => isIn(all, place) || carriesOwn(place);
    const isThere = (place: string): boolean =>
      isIn(files, place) || (isIn(folders, place) && !folders.includes(place) && existsSync(place.slice(0, -1)));

    const reaches = (path: SplitPath, bases: string[], test: (place: string) => boolean): boolean => {
      const starts =
        repository === undefined ? bases : bases.map((base) => locator.written(split(repository, IS_WINDOWS), base));
      return locator
        .places(path, starts, all)
        .some((place) => !exempt.some((folder) => place.startsWith(folder)) && test(place));
    };
    // A bare word under any other name is a file's only to a server that has been given a folder.
    const mayUseCwd = kind === "path" || /[\\/]/.test(text);
    return locator
      .readings(text)
      .some((path) =>
        path.root
          ? reaches(path, [cwd], isOwn)
          : kind !== "text" &&
            (reaches(path, this.roots, isOwn) ||
              (mayUseCwd && reaches(path, [cwd], this.runsInOwnFolder ? isThere : isOwn))),
      );
  }

  /** Whether a folder holds any of the gateway's own paths, or lies in one of its folders. */
  overlaps(folder: string, locator: Locator): boolean {
    return locator
      .formsOf(folder)
      .some((form) => this.all.some((path) => path.startsWith(form) || form.startsWith(path)));
  }
}
