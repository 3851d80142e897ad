// Reads a script in the forms that models write. No form moves a line, so line numbers stay the model's own.
import { stripTypeScriptTypes } from "node:module";
import type { QuickJSContext } from "quickjs-emscripten-core";
import type { Failure } from "./messages.ts";

/** QuickJS's own flags. An async program may `await`, and gives a promise of `{ value }`: its last expression. */
export const ASYNC_PROGRAM = 1 << 7;
const COMPILE_ONLY = 1 << 5;
const FENCED = /^(\s*)```\w*(.*)```$/s;
const [OPEN, CLOSE] = ["(async function () {", "\n})"];
/** Node's parser is outside the script's memory limit. */
const MAX_TYPESCRIPT = 100_000;

export interface Program {
  source: string;
  /** A `body` gives a function whose body is the script. The others have no `return`. */
  form: "expression" | "statements" | "body";
}

export function programOf(vm: QuickJSContext, script: string): Program | Failure {
  const code = script.trimEnd().replace(FENCED, "$1$2");
  const compiles = ({ source }: Program): boolean => {
    using result = vm.evalCode(source, "script", ASYNC_PROGRAM | COMPILE_ONLY);
    return !result.error;
  };
  const asWritten = formsOf(code).find(compiles);
  if (asWritten) return asWritten;
  const stripped = withoutTypes(code);
  if (typeof stripped !== "string") return stripped;
  // What compiles in no form is run as a body, for its syntax error.
  return formsOf(stripped).find(compiles) ?? bodyOf(stripped);
}

const bodyOf = (code: string): Program => ({ source: `${OPEN}${code}${CLOSE}`, form: "body" });

function formsOf(code: string): Program[] {
  const expression = code.trimEnd().replace(/;$/, "");
  return [{ source: `(${expression}\n)`, form: "expression" }, { source: code, form: "statements" }, bodyOf(code)];
}

/** Signatures are given in TypeScript, so models answer in it. Types become spaces. */
function withoutTypes(code: string): string | Failure {
  if (code.length > MAX_TYPESCRIPT) return code;
  try {
    return stripTypeScriptTypes(bodyOf(code).source).slice(OPEN.length, -CLOSE.length);
  } catch (thrown) {
    // Deep nesting overruns the parser's stack and breaks it for good. To throw ends the thread.
    if (!(thrown instanceof SyntaxError)) throw new RangeError("Too deeply nested.", { cause: thrown });
    // QuickJS would blame the first type. This stack begins with the line.
    return { type: "failed", message: `SyntaxError: ${thrown.message}`, stack: ` script${thrown.stack}` };
  }
}
