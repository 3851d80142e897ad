import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";

export interface AuditRecord {
  type: string;
  decision?: string;
  arguments?: string[];
  accepted?: boolean;
}

/** Takes the gateway's audit folder away, and keeps what it held at that moment. What is written later must survive by itself. */
export class AuditFolder {
  readonly taken: string[] = [];
  readonly #path: string;

  constructor(state: string) {
    this.#path = join(state, "audit");
  }

  rename(): void {
    if (existsSync(this.#path)) renameSync(this.#path, this.#nextArchive());
  }

  remove(): void {
    if (!existsSync(this.#path)) return;
    const archive = this.#nextArchive();
    mkdirSync(archive);
    for (const name of readdirSync(this.#path)) {
      // Read after the unlink, so that no record falls between the copy and the removal.
      const fd = openSync(join(this.#path, name), "r");
      unlinkSync(join(this.#path, name));
      writeFileSync(join(archive, name), readFileSync(fd));
      closeSync(fd);
    }
    try {
      rmdirSync(this.#path);
    } catch (error) {
      // The gateway has made a file there already.
      if ((error as NodeJS.ErrnoException).code !== "ENOTEMPTY") throw error;
    }
  }

  /** Each record once, though a file that was put back is in two places. A copy may end in half a line. */
  records(): AuditRecord[] {
    const files = [...this.taken, this.#path]
      .filter((folder) => existsSync(folder))
      .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)))
      .filter((path) => path.endsWith(".jsonl"));
    const lines = new Set(files.flatMap((path) => readFileSync(path, "utf8").split("\n").slice(0, -1)));
    return [...lines].map((line) => JSON.parse(line));
  }

  #nextArchive(): string {
    const archive = `${this.#path}-taken-${this.taken.length}`;
    this.taken.push(archive);
    return archive;
  }
}
