import { Environment } from "@marcbachmann/cel-js";
import { foldCase } from "../json/strings.ts";
import type { Servers } from "../secrets/credentials.ts";
import { ArgumentReader } from "./arguments.ts";
import { callerVariable } from "./caller-variable.ts";
import { checkComplexity } from "./complexity.ts";
import { argumentLimitsOf } from "./growth.ts";
import type { secretTest } from "./has-secret.ts";
import { checkLiteral, RAW } from "./literals.ts";
import { PathBudget } from "./paths/budget.ts";
import { localHostOf } from "./paths/host.ts";
import { Locator } from "./paths/locator.ts";
import { isWindowsPath, PathError } from "./paths/spelling.ts";
import { touches } from "./paths/touches.ts";
import { within } from "./paths/within.ts";
import type { Condition, Subject, Target } from "./subject.ts";
import { Usage } from "./usage.ts";
import { countValues, TooLargeError } from "./value-count.ts";

const TIMES: Record<string, string> = {
  timestamp: 'a time, such as "2026-01-31T09:00:00Z"',
  duration: 'a duration, such as "1h30m"',
};

// No other call runs while a condition does, so what its functions may do in one evaluation is bounded.
const MAX_PATHS = 25_000;
const MAX_SEARCHED = 2_000_000;
const MAX_ANNOTATIONS = 10_000;

interface Evaluation {
  subject: Subject;
  readsArgs: boolean;
  /** Those of its condition, so that they are released with the config. */
  patterns: ReadonlyMap<string, (text: string) => boolean>;
  hasSecret: ReturnType<typeof secretTest> | undefined;
  searched: number;
  paths: PathBudget | undefined;
}

/** Evaluation is synchronous, and the library gives a function only its operands. */
let running: Evaluation | undefined;

function locatorFor(folder: string): Locator {
  const evaluation = running as Evaluation;
  const { target, instance } = evaluation.subject;
  evaluation.paths ??= new PathBudget(MAX_PATHS);
  // A loop goes on past an error, so each further item must fail at once.
  evaluation.paths.spend(0);
  return new Locator(localHostOf(target.server, instance), isWindowsPath(folder), evaluation.paths);
}

function search(name: string, characters: number): void {
  const evaluation = running as Evaluation;
  evaluation.searched += characters;
  if (evaluation.searched > MAX_SEARCHED) throw new TooLargeError(`${name}() is given over ${MAX_SEARCHED} characters`);
}

function regex(text: string, pattern: string): boolean | undefined {
  search("regex", text.length);
  return running?.patterns.get(pattern)?.(text);
}

const SECRET_ADVICE =
  "An argument holds what looks like a credential. Leave it out, and do not send it in another form.";
const TOUCHES_ADVICE =
  "An argument may name a protected folder, something in it, or a folder above it. Give the full path of something else.";

const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false })
  .registerVariable("args", "map")
  .registerVariable({
    name: "caller",
    schema: { id: "string", groups: "list<string>", email: "string", claims: "map", project: "string" },
  })
  .registerVariable({ name: "tool", schema: { server: "string", name: "string", annotations: "map" } })
  .registerVariable("seen", "list<string>")
  .registerVariable("now", "google.protobuf.Timestamp")
  .registerFunction(
    "within(string, string): bool",
    (path: string, folder: string) =>
      // With no arguments in the condition, an empty path is that of a caller who has no project.
      (path !== "" || running?.readsArgs !== false) && within(path, folder, locatorFor(folder)),
  )
  .registerFunction("touches(dyn, string): bool", (value: unknown, folder: string) =>
    touches(value, folder, locatorFor(folder)),
  )
  .registerFunction("hasSecret(dyn): bool", (value: unknown) =>
    running?.hasSecret?.(value, (characters) => search("hasSecret", characters)),
  )
  .registerFunction("regex(string, string): bool", regex);

/** Throws with a message that continues a sentence which starts with the setting's name. */
export async function compileCondition(source: string, servers: Servers = []): Promise<Condition> {
  const evaluate = parse(source);
  checkComplexity(evaluate.ast);
  const { valid, type, error } = environment.check(source);
  if (!valid) throw invalid(error);
  if (type !== "bool" && type !== "dyn") throw new Error(`must be true or false, but is of type ${type}.`);
  const usage = new Usage();
  usage.visit(evaluate.ast);
  const warnings = usage.literalCalls.flatMap((call) => checkLiteral(call, source) ?? []);
  const patterns = new Map<string, (text: string) => boolean>();
  for (const { name, text } of usage.literalCalls) {
    if (name === "regex") patterns.set(text, await compilePattern(text));
    else tryTime(name, text);
  }
  const hasSecret = usage.functions.has("hasSecret")
    ? (await import("./has-secret.ts")).secretTest(servers)
    : undefined;

  const { variables, argumentNames, wholeArgs } = usage;
  const reader = new ArgumentReader(usage.words, argumentLimitsOf(evaluate.ast));
  const wanted = new Set([...argumentNames].map(foldCase));
  // Folding never shortens a key.
  const longest = Math.max(0, ...wanted.values().map(({ length }) => length));
  const isRead = (key: string): boolean =>
    wholeArgs || argumentNames.has(key) || (key.length <= longest && wanted.has(foldCase(key)));
  const readsArgs = variables.has("args");
  const readsCaller = variables.has("caller");
  const readsTool = variables.has("tool");
  const readsSeen = variables.has("seen");
  const readsNow = variables.has("now");
  const condition: Condition = {
    perCall: readsArgs || readsSeen || readsNow,
    readsArgs,
    readsCaller,
    readsTool,
    readsSeen,
    markNames: [...usage.markNames],
    argumentNames: [...argumentNames],
    words: [...usage.words],
    warnings,
    advice: usage.functions.has("touches") ? TOUCHES_ADVICE : hasSecret && SECRET_ADVICE,
    holds(subject: Subject): boolean {
      const { caller, target, args, seen, now } = subject;
      // Only what the rule reads is decoded, so a rule on a path costs nothing for a megabyte of content.
      const given = reader.read(
        (readsArgs && target.primitive !== "resources" && args?.members.filter(({ key }) => isRead(key))) || [],
      );
      let answer: unknown;
      running = { subject, readsArgs, patterns, hasSecret, searched: 0, paths: undefined };
      // A loop goes on past an error, and a stack trace for each of its items would cost more than the rest.
      const { stackTraceLimit } = Error;
      Error.stackTraceLimit = 0;
      try {
        answer = evaluate({
          args: given,
          caller: readsCaller && callerVariable(caller),
          tool: readsTool && toolOf(target),
          seen: seen?.names,
          now: readsNow && (now ?? new Date()),
        });
      } catch (thrown) {
        throw new Error(withoutValues(thrown, usage.words));
      } finally {
        running = undefined;
        Error.stackTraceLimit = stackTraceLimit;
      }
      if (typeof answer !== "boolean") throw new Error("the answer is neither true nor false");
      return answer;
    },
  };
  return readsSeen && variables.size === 1 && usage.functions.size === 0 ? withLastAnswers(condition) : condition;
}

/** For a condition on `seen` alone. A caller's marks seldom change, and are one object until they do. */
function withLastAnswers(condition: Condition): Condition {
  const answers = new WeakMap<object, boolean>();
  return {
    ...condition,
    holds: (subject) =>
      answers.get(subject.seen ?? subject) ?? answers.getOrInsert(subject.seen ?? subject, condition.holds(subject)),
  };
}

function parse(source: string): ReturnType<Environment["parse"]> {
  try {
    return environment.parse(source);
  } catch (error) {
    throw invalid(error);
  }
}

function invalid(error: unknown): Error {
  const { code = "" } = error as { code?: string };
  return new Error(`is not valid CEL: ${summaryOf(error)}.${code.includes("escape") ? ` ${RAW}` : ""}`);
}

async function compilePattern(pattern: string): Promise<(text: string) => boolean> {
  const { RE2JS } = await import("re2js");
  try {
    const compiled = RE2JS.compile(pattern);
    return (text) => compiled.test(text);
  } catch (error) {
    throw new Error(`has a pattern that is not valid RE2: ${(error as Error).message}.`);
  }
}

/** The library reads a time zone, a time or a duration only at a call, which a bad one would deny. */
function tryTime(name: string, text: string): void {
  const zoned = /^get[A-Z]/.test(name);
  const wanted = zoned ? 'a time zone, such as "Europe/Berlin"' : TIMES[name];
  if (!wanted) return;
  try {
    environment.evaluate(`${zoned ? "now." : ""}${name}(args.text)`, { now: new Date(), args: { text } });
  } catch {
    throw new Error(`gives ${name}() a string that is not ${wanted}.`);
  }
}

/** Missing annotations have the specification's defaults, which assume the worst. */
function toolOf({ server, primitive, name, definition }: Target): object {
  // A resource can be asked for without its listing, so a rule must not depend on that.
  const annotations = primitive === "tools" ? definition?.get("annotations") : undefined;
  if (annotations && countValues(annotations, MAX_ANNOTATIONS) > MAX_ANNOTATIONS)
    throw new TooLargeError(`the tool's annotations hold over ${MAX_ANNOTATIONS} values`);
  const given = annotations?.parse() as Record<string, unknown> | undefined;
  const readOnlyHint = given?.readOnlyHint === true;
  const defaults = { readOnlyHint, destructiveHint: !readOnlyHint, idempotentHint: false, openWorldHint: true };
  return { server: server.name, name, annotations: new Map(Object.entries({ ...defaults, ...given })) };
}

function summaryOf(error: unknown): string {
  return String((error as { summary?: string }).summary ?? error);
}

/** The library quotes values in some messages, and these go to the audit log. */
function withoutValues(error: unknown, words: ReadonlySet<string>): string {
  if (error instanceof PathError || error instanceof TooLargeError) return error.message;
  const { code = "error" } = error as { code?: string };
  const summary = summaryOf(error);
  if (summary.includes("Invalid time zone")) return "unknown time zone";
  const harmless = code.endsWith("_overload") || (code === "no_such_key" && words.has(summary.replace(/^.*?: /, "")));
  return harmless ? summary : code.replaceAll("_", " ");
}
