// What the model is told when a script ends: its answer, or what it needs to write the next one.
import type { Limits } from "../../../config/types.ts";
import { amend, arrayOf } from "../../../json/splice.ts";
import { excerpt } from "../../../json/strings.ts";
import { complete, type Outcome } from "../../../protocol/outcome.ts";
import { textBlock, toolError } from "../../../protocol/tool-results.ts";
import { type Ending, type Failure, LOG_CHARACTERS } from "./messages.ts";

const MAX_MESSAGE = 2000;
const MAX_LINE = 200;
/** The engine notes its place only at calls and expression statements, so these may have happened further on. */
const MAY_BE_LATER = /^(Type|Reference)Error: (?!not a function)/;
const MISSING_NAME = /^ReferenceError: ([\w$]+) is not|^TypeError: cannot (?:read|set) property '([\w$]+)'/;
const MISSING_API = /^ReferenceError: (.* is not defined|could not load)|^TypeError: not a function/;
const AVAILABLE_APIS =
  "A script has standard JavaScript, console and tools: no import, timer, or Node or browser API. " +
  '`await tools["NAME"](args)` gives { content: [{ text }], structuredContent }.';

interface Run {
  code: string;
  ending: Ending;
  logged: string;
  /** The summary of its calls. */
  calls: string;
  leftCalls?: boolean;
}

export function reportOf({ code, ending, logged, calls, leftCalls }: Run, limits: Limits): Outcome {
  const cut = logged.length > LOG_CHARACTERS ? " (only the start; return what you need)" : "";
  const log = logged && `Logged${cut}:\n${excerpt(logged.trimEnd(), LOG_CHARACTERS)}`;
  if (ending.type === "failed")
    return toolError([describe(ending, code, limits), calls, log].filter(Boolean).join("\n"));
  const notes = [
    ending.given === "nothing" && !log && `The script returned nothing. Use "return" to see a value.`,
    ending.given === "last" && `The script has no "return", so this is the value of its last expression.`,
    leftCalls && "The script returned without awaiting every call.",
    (leftCalls || (ending.given === "nothing" && !log)) && calls,
    log,
  ].filter(Boolean);
  const answer = ending.given === "nothing" ? [] : [`{"type":"text","text":${ending.json}}`];
  const rest = notes.length > 0 ? [textBlock(notes.join("\n"))] : [];
  return complete(amend(undefined, { content: arrayOf([...answer, ...rest]) }));
}

function describe(failure: Failure, code: string, limits: Limits): string {
  const { limit, message = "" } = failure;
  const causes = {
    scriptTime: `It ran out of time: it computed for longer than limits.scriptTime (${limits.scriptTime / 1000} s).`,
    scriptMemory: `It ran out of memory: limits.scriptMemory is ${limits.scriptMemory / 2 ** 20} MiB.`,
  };
  const cause = limit ? causes[limit] : excerpt(message, MAX_MESSAGE);
  const lines = code.split("\n");
  const { line, isSure } = placeOf(failure, lines);
  const source = excerpt(lines[line - 1]?.trim() ?? "", MAX_LINE);
  const text = line
    ? `The script failed ${isSure ? "at" : "at or after"} line ${line}: ${cause}\n${line} | ${source}`
    : `The script failed: ${cause}`;
  return MISSING_API.test(message) || /^(import|export)\b/.test(source) ? `${text}\n${AVAILABLE_APIS}` : text;
}

/** Where the engine may have noted an earlier line, looks on for the first use of the name that the error gives. */
function placeOf({ limit, message = "", stack }: Failure, lines: string[]): { line: number; isSure: boolean } {
  const row = stack?.match(/[ (]script:(\d+)/)?.[1];
  // An unclosed bracket is found on the line that closes the function.
  const line = Math.min(Number(row), lines.length);
  if (!line || !MAY_BE_LATER.test(message)) return { line, isSure: !limit };
  const [, variable, property] = MISSING_NAME.exec(message) ?? [];
  const name = (variable ?? property)?.replaceAll("$", "\\$");
  const use = new RegExp(variable ? `(?<![\\w$.])${name}(?![\\w$])` : `\\.${name}(?![\\w$])|\\[${name}\\]`);
  const further = name ? lines.slice(line - 1).findIndex((text) => use.test(text)) : -1;
  return { line: line + Math.max(further, 0), isSure: further >= 0 };
}
