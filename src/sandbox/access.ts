// Decides what a sandbox may do with each path.
import { mkdirSync } from "node:fs";
import { follow, isWithin, kindOf, type Link } from "./paths.ts";
import type { Confined } from "./spec.ts";

export type Mode = "read" | "write" | "hide";

const SYSTEM_SECRETS = ["shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private"].map((name) => `/etc/${name}`);
/** Git runs what these name, outside the sandbox. */
const GIT_COMMANDS = [".git/hooks", ".git/config"];

/** By real paths. The rule nearest above a path decides, and without one it cannot be seen. */
export class Access {
  readonly rules = new Map<string, Mode>();
  /** Those that lead to the paths, as they were written. */
  readonly links: Link[] = [];
  /** The gateway's files in folders that the server can see, whether or not they exist. */
  readonly exposedFiles: string[] = [];

  constructor(system: string[], { read, write, program, own, hidden, sealed }: Confined) {
    const real = (path: string): string => follow(path).real;
    const isIn = (path: string, folders: string[]): boolean => folders.some((each) => isWithin(path, each));
    const [sealedAt, hiddenAt] = [sealed.map(real), hidden.map(real)];
    const ownAt = [...own.read, ...own.write].map(real);
    const isGateways = (path: string): boolean =>
      hiddenAt.includes(path) || (isIn(path, sealedAt) && !isIn(path, ownAt));

    const writable = [...write, ...own.write].map(real);
    for (const path of [...read, ...write, ...hidden, ...sealed]) {
      const link = follow(path).links.find((each) => isIn(each.path, writable));
      if (link) throw new Error(`The server could redirect ${link.path}, a link in sandbox.write. Use the real path.`);
    }
    for (const path of [...read, ...write]) {
      if (isIn(real(path), sealedAt) && !isIn(real(path), ownAt))
        throw new Error(`${path} is part of the gateway's state. Give another folder, such as \${instanceDir}.`);
    }
    for (const path of write) if (!kindOf(path)) mkdirSync(path, { recursive: true });
    const missing = read.find((path) => !kindOf(path));
    if (missing) throw new Error(`${missing}, in sandbox.read, does not exist.`);

    const grant = (path: string, mode: Mode): void => {
      const found = follow(path);
      if (!kindOf(found.real) || isGateways(found.real)) return;
      this.links.push(...found.links);
      const isCovered = isIn(found.real, writable) && !isIn(found.real, [...hiddenAt, ...sealedAt]);
      // A rule of its own would make it a mount point, which cannot be renamed or replaced.
      if (mode === "write" || !isCovered) this.rules.set(found.real, mode);
    };
    for (const path of [...system, ...program, ...read, ...own.read]) grant(path, "read");
    for (const path of [...write, ...own.write]) grant(path, "write");
    for (const path of write.flatMap((folder) => GIT_COMMANDS.map((name) => real(`${folder}/${name}`)))) {
      if (kindOf(path) && this.modeOf(path) === "write" && !this.rules.has(path)) this.rules.set(path, "read");
    }

    const secrets = SYSTEM_SECRETS.filter(kindOf).map(real);
    for (const path of secrets) if (!this.rules.has(path)) this.rules.set(path, "hide");
    for (const path of [...sealedAt, ...hiddenAt].sort()) this.hide(path, sealedAt.includes(path));
  }

  modeOf(path: string): Mode | undefined {
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
      const mode = this.rules.get(path.slice(0, end));
      if (mode) return mode;
    }
    return this.rules.get("/");
  }

  isVisible(path: string): boolean {
    return (this.modeOf(path) ?? "hide") !== "hide";
  }

  private hide(path: string, isFolder: boolean): void {
    if (!this.isVisible(path)) return;
    const isWritable = this.modeOf(path) === "write";
    // Only what exists can be covered. The config folder is the one of them that is named after the gateway.
    if (!kindOf(path) && isWritable) {
      if (isFolder || path.endsWith("/manifold")) mkdirSync(path, { recursive: true, mode: 0o700 });
      else if (!path.endsWith(".lock"))
        throw new Error(
          `The server could create ${path}, which the gateway reads. Create it, or narrow sandbox.write.`,
        );
    }
    if (kindOf(path) !== "folder") this.exposedFiles.push(path);
    this.rules.set(path, "hide");
  }
}
