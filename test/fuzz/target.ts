/** What each file of `targets/` exports. */
export interface Target {
  /** Throws if the code under test fails on this input, or disagrees with its reference. */
  fuzz(input: Buffer): void | Promise<void>;
  /** Where the fuzzer starts, and the inputs that once failed. `npm test` runs them too. */
  seeds: readonly Buffer[];
  /** Words for the fuzzer to insert, which it cannot learn from a regular expression or a native call. */
  dictionary: readonly string[];
}

export const TARGETS = ["json", "streams", "headers", "audit"];

export function loadTarget(name: string): Promise<Target> {
  return import(`./targets/${name}.ts`);
}

const KNOBS = 4;
export type Knobs = [number, number, number, number];

/** An input's first bytes choose limits and cuts. The rest is the text to parse, in a copy that may be changed. */
export function splitInput(input: Buffer): { knobs: Knobs; text: Buffer } {
  return { knobs: [...Buffer.concat([input], KNOBS)] as Knobs, text: Buffer.from(input.subarray(KNOBS)) };
}

/** The inverse of `splitInput`. Each character of `text` is one byte. */
export function seed(text: string, knobs: Knobs = [0, 0, 0, 0]): Buffer {
  return Buffer.concat([Buffer.from(knobs), Buffer.from(text, "latin1")]);
}

/** Makes each vertical tab a run of letters, so that a short input reaches the code for long ones. */
export function padded(text: Buffer, length: number, most = 8): Buffer {
  let runs = 0;
  const expanded = text.toString("latin1").replaceAll("\v", (tab) => (runs++ < most ? "x".repeat(length) : tab));
  return Buffer.from(expanded, "latin1");
}

/** `undefined` if `action` throws. */
export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
