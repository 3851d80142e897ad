// Reads a script in the forms that models write. No form moves a line, so line numbers stay the model's own.
import { stripTypeScriptTypes } from "node:module";
import type { QuickJSContext } from "quickjs-emscripten-core";
import type { Failure } from "./messages.ts";

/** QuickJS's own flags. An async program may `await`, and gives a promise of `{ value }`: its last expression. */
export const ASYNC_PROGRAM = 1 << 7;
const COMPILE_ONLY = 1 << 5;
const FENCED = /^(\s*)```\w*(.*)```$/s;
const [OPEN, CLOSE] = ["(async function () {", "\n})"];
/** In characters. A longer script keeps its types, since Node's parser is outside the script's memory limit. */
const MAX_TYPESCRIPT = 100_000;
/** JavaScript would compile `new Set<string>(list)` too, as two comparisons. */
const TYPE_ARGUMENTS = /\w<[\w,| ]+>+\(/;

export interface Program {
  source: string;
  /** A `body` evaluates to a function whose body is the script. A script in another form has no `return`. */
  form: "expression" | "statements" | "body";
}

export function programOf(vm: QuickJSContext, script: string): Program | Failure {
  const code = script.trimEnd().replace(FENCED, "$1$2");
  const asWritten = firstFormThatCompiles(vm, code);
  if (asWritten && !TYPE_ARGUMENTS.test(code)) return asWritten;
  const stripped = withoutTypes(code);
  if (typeof stripped !== "string") return asWritten ?? stripped;
  // What compiles in no form is run as a body, for its syntax error.
  return firstFormThatCompiles(vm, stripped) ?? bodyOf(stripped);
}

const bodyOf = (code: string): Program => ({ source: `${OPEN}${code}${CLOSE}`, form: "body" });

function firstFormThatCompiles(vm: QuickJSContext, code: string): Program | undefined {
  const compiles = (source: string): boolean => {
    using result = vm.evalCode(source, "script", ASYNC_PROGRAM | COMPILE_ONLY);
    return !result.error;
  };
  const expression = code.trimEnd().replace(/;$/, "");
  const parenthesized = `(${expression}\n)`;
  if (compiles(parenthesized)) {
    // Only a lone declaration or object needs parentheses to have a value. In them, `function f() {} (g)()` would call f.
    const endsInExpression = compiles(`${expression}\n, 0`);
    return { source: endsInExpression ? code : parenthesized, form: "expression" };
  }
  if (compiles(code)) return { source: code, form: "statements" };
  const body = bodyOf(code);
  return compiles(body.source) ? body : undefined;
}

/** Signatures are given in TypeScript, so models answer in it. Types become spaces. */
function withoutTypes(code: string): string | Failure {
  if (code.length > MAX_TYPESCRIPT) return code;
  try {
    return stripTypeScriptTypes(bodyOf(code).source).slice(OPEN.length, -CLOSE.length);
  } catch (thrown) {
    // Deep nesting overruns the parser's stack and leaves it broken. Throwing makes the gateway replace this thread.
    if (!(thrown instanceof SyntaxError)) throw new RangeError("Too deeply nested.", { cause: thrown });
    // QuickJS would blame the first type annotation. Node's stack begins with `:LINE`, which this puts in QuickJS's form.
    return { type: "failed", message: `SyntaxError: ${thrown.message}`, stack: ` script${thrown.stack}` };
  }
}
