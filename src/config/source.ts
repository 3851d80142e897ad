import { dirname, resolve } from "node:path";
import { LineCounter } from "yaml";
import { messageOf } from "../protocol/errors.ts";
import { readSecret, secretsPath } from "../secrets/keychain-file.ts";
import { stateDir } from "../state/folder.ts";
import { ConfigError, type Position } from "./error.ts";
import { absolutePath, readText, withoutByteOrderMark } from "./files.ts";

/** Aliases, variables and files can each repeat a long text, so a few lines could otherwise fill the memory. */
const MAX_EXPANSION = 16_000_000;
const MAX_PROBLEMS = 1000;

/** A config file being loaded: its text, the other files it draws on, and the problems found so far. */
export class Source {
  readonly text: string;
  readonly path: string;
  readonly folder: string;
  env: NodeJS.ProcessEnv;
  readonly files: Set<string>;
  /** What loads, but may not be read as it was meant. Like a problem, a warning never quotes a value. */
  readonly warnings = new Set<string>();
  /** The names of its servers, disabled ones too. */
  readonly serverNames: string[] = [];
  /** While this is set, values that cannot be resolved go here with their offsets, and are not problems of the file's. */
  unresolved: Map<string, number> | undefined;
  /** If set, a variable, file or secret that is missing is no problem. It is named here, and gets a stand-in. */
  missing: Set<string> | undefined;
  #expansion = 0;
  #problemCount = 0;
  readonly #texts = new Map<string, ReturnType<typeof readText>>();
  #lines: LineCounter | undefined;
  readonly #shownPath: string;
  /** Without the variables of `envFile`. */
  readonly #processEnv: NodeJS.ProcessEnv;
  readonly #problems = new Map<number, Map<string, string | undefined>>();

  constructor(text: string, path: string, env: NodeJS.ProcessEnv) {
    this.text = withoutByteOrderMark(text).replace(/\r\n?/g, "\n");
    this.path = resolve(path);
    this.folder = dirname(this.path);
    this.env = this.#processEnv = env;
    this.files = new Set([this.path]);
    this.#shownPath = path;
  }

  get isJson(): boolean {
    return /\.jsonc?$/i.test(this.path);
  }

  get stateDir(): string {
    return stateDir(this.#processEnv);
  }

  get hasProblems(): boolean {
    return this.#problems.size > 0;
  }

  /** A message names settings, variables and files, but never quotes a value: any value may be a secret. */
  report(offset: number, message: string, fault?: string): void {
    this.#problems.getOrInsertComputed(offset, () => new Map()).set(message, fault);
    if (++this.#problemCount < MAX_PROBLEMS) return;
    this.#problems.get(offset)?.set(`Checking stopped here, after ${MAX_PROBLEMS} problems.`, undefined);
    throw this.error();
  }

  /** Reports a problem and gives up. */
  stop(offset: number, message: string): never {
    this.report(offset, message);
    throw this.error();
  }

  /** For a fault in what the file draws on, such as a variable that is unset, rather than in the file itself. */
  reportUnresolved(offset: number, message: string): void {
    if (this.unresolved) this.unresolved.set(message, offset);
    else this.report(offset, message);
  }

  /** `name` is a variable, a file or a secret. */
  reportMissing(offset: number, name: string, message: string): void {
    if (this.missing) this.missing.add(name);
    else this.reportUnresolved(offset, message);
  }

  /** Counts text that an alias, a variable or a file brings in. */
  expandBy(characters: number, offset: number): void {
    this.#expansion += characters;
    if (this.#expansion <= MAX_EXPANSION) return;
    this.stop(offset, `Aliases, variables and files expand to more than ${MAX_EXPANSION} characters. Use fewer.`);
  }

  resolve(path: string): string {
    return absolutePath(path, this.folder);
  }

  /** Reads a file that the config names at `offset`. */
  read(name: string, offset: number): string | undefined {
    const path = this.resolve(name);
    this.files.add(path);
    const file = this.#texts.getOrInsertComputed(path, readText);
    if ("failure" in file) {
      this.reportMissing(offset, name, `${path} ${file.failure}`);
      return undefined;
    }
    this.expandBy(file.text.length, offset);
    return withoutByteOrderMark(file.text);
  }

  /** Reads a stored secret that the config names at `offset`. */
  secret(name: string, offset: number): string | undefined {
    const path = secretsPath(this.#processEnv);
    this.files.add(path);
    let value: string | undefined;
    try {
      value = readSecret(path, name);
    } catch (error) {
      this.reportMissing(offset, `secret:${name}`, messageOf(error));
    }
    this.expandBy(value?.length ?? 0, offset);
    return value;
  }

  positionAt(offset: number): Position {
    if (!this.#lines) {
      this.#lines = new LineCounter();
      for (const start of this.text.matchAll(/(?<=^|\n)/g)) this.#lines.addNewLine(start.index);
    }
    const { line, col } = this.#lines.linePos(offset);
    return { line, column: col };
  }

  error(): ConfigError {
    const problems = [...this.#problems]
      .sort(([a], [b]) => a - b)
      .flatMap(([offset, messages]) =>
        [...messages].map(([message, fault]) => ({ ...this.positionAt(offset), message, ...(fault && { fault }) })),
      );
    return new ConfigError(this.#shownPath, problems, [...this.files]);
  }
}
