import { readlinkSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

const MOST_LINKS = 40;

export interface Link {
  path: string;
  target: string;
}

export function isWithin(path: string, folder: string): boolean {
  return folder === "/" || path === folder || path.startsWith(`${folder}/`);
}

/** The folders above a path, nearest first. */
export function ancestors(path: string): string[] {
  const parent = dirname(path);
  return parent === path ? [] : [parent, ...ancestors(parent)];
}

export function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

/** Where a path leads, whether or not anything is there, and the symbolic links on the way. */
export function follow(path: string): { real: string; links: Link[] } {
  const links: Link[] = [];
  const names = path.split("/");
  let real = "/";
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    const target = targetOf(next);
    if (target === undefined) real = next;
    else {
      if (links.push({ path: next, target }) > MOST_LINKS) throw new Error(`The links in ${path} form a loop.`);
      names.unshift(...target.split("/"));
      if (isAbsolute(target)) real = "/";
    }
  }
  return { real, links };
}

function targetOf(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}
