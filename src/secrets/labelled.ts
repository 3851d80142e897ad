// Finds the values that text gives to a secret's name, in config files, markup, commands, URLs and headers.
import { type Label, labelOf, STEMS } from "./labels.ts";
import { findLiteral, type Span } from "./spans.ts";
import { isSecretValue, JUDGED, SCHEME } from "./values.ts";
import { looksRandom } from "./words.ts";

const Q = String.raw`\\{0,7}["']`;
const GAP = String.raw`(?:\s|\\{1,4}[rn]){0,80}`;

/** The end of a name that may be a secret's, where a value could follow. Prose seldom gets past it. */
const CANDIDATE = new RegExp(
  String.raw`(?:${STEMS})[\w.-]{0,48}(?=[:=>"'\\<\r\n*\]%\x1b]|$|[ \t]{1,40}(?:[:=?"'|]|->|(?:is )?[^\s\d]{0,40}\d)| (?<=-[\w-]{2,40} ))`,
  "gi",
);
const ESCAPE_END = /(?<=\\)[nrt]|(?<=%)[\dA-F]{2}|(?<=[[;])\d{1,3}m/y;
const NAME_CHARACTER = /[\w.-]/;
const LONGEST_PREFIX = 64;
/** Each costs a pass over the text. */
const MAX_REPEATED = 32;
const SHORTEST_REPEATED = 8;

/** From a name that is itself the value of `name` or `key`, to the value beside it. */
const PAIR = new RegExp(
  String.raw`(?:${Q}|</\w{1,16}>)?,?${GAP}(?:${Q}?\w{1,16}${Q}? ?[:=] ?${Q}?\w{1,16}${Q}?,?${GAP})??` +
    `(?:${Q})?(?:<(?:value|string)>|(?:Parameter)?value(?:${Q})? {0,16}[:=] {0,8})|["']>`,
  "iy",
);
const VALUE_FIRST = /[{-]\s*["']?value["']?: *["']?([^\s"']+)(?:["'],|["']?\s)\s*["']?(?:name|key)["']?: *["']?$/di;
const BEFORE_PAIR = /(?:name|key)\\*["']? *[:=>] *\\*["']?(?:[\w./-]*[/:])?$/i;
/** From a name to its value. A type may stand between them, and so may YAML's tags and anchors. */
const ASSIGNS = new RegExp(
  String.raw`(?:${Q}\]?|\*\*|\x1b\[[\d;]{0,9}m)?(?:%3D|: ?[\w&]{1,16} = |:-(?=[^\s}]{1,200}\})|[ \t]{0,40}(?:=>(?= ?["'])|[:?]?=(?![=>~])|:(?!:|//))(?:\*\* )?[ \t]{0,40}(?:(?:!!\w{1,8}|&\w{1,32}) )?)`,
  "y",
);
const TAG_END = /(?: [^<>\n]{0,100})?>\s{0,80}(?:<value>)?(?:<!\[CDATA\[)?/y;
const CLOSING_TAG = /\s{0,80}(?:<\/|\]\]>)/y;
/** `--password x`, `.netrc`, SQL, prose, tables, `define("DB_PASSWORD", "x")` and Terraform's variables. */
const BESIDE =
  /[ \t]{1,40}(?:(?:is|[=-]>|\|) {1,40})?|["'], ?(?=["'])|\r?\n *- |" \{\s{0,16}(?:\w{1,16} +=[^\n]{1,100}\s{1,16}){0,3}default += /y;
const OPENING_QUOTE = /(?:[bru@](?=["']))?("""|'''|\\{0,7}["']|`)/y;
/** A list, or a value on the lines below. */
const LIST =
  /\[\s{0,80}(?=\\{0,7}["'])|(?:[|>][+-]?)?(?<!=)\r?\n(?:[ \t]{0,80}- |[ \t]{1,80}(?:value: )?)|\{\s{0,80}"value": ?/y;
const MEMBER = /["']?[\w.-]{1,64}["']? ?(?::|=[^=\r\n])/y;
/** A further line of base64 in a YAML block. */
const NEXT_LINE = /\r?\n[ \t]{1,80}(?=[\w+/=]{6,200}(?:[\r\n]|$))/y;
const NEXT_ITEM = /\\{0,7}["'],\s{0,80}(?=\\{0,7}["'])|["']?\r?\n[ \t]{0,80}- (?![\w-]{1,64}[:=][^=\r\n])/y;

/** What may stand before a name that begins a line: indentation, a comment sign, and the marks of diff, cat and grep. */
const LINE_START = /(?:^|\n)(?:[\w./-]*:\d*:?|\s*\d+[:|→\t])?[ \t#;+>-]*(?:(?:export|set|ENV|ARG) +)?$/;
const IN_QUERY = /(?:[^&]&|\?|&amp;)$/;
const IN_CONNECTION_STRING = /=[^;\n]*; ?(?:\w+ )?$|^[^=\n]*\S;$/;
/** As in `user=app password=…`. Code would have a comma there. */
const AFTER_SETTING = /\w=[\w.@-]+ $/;
const NEXT_PARAMETER = "[;&][A-Za-z][A-Za-z_ ]{2,32}=";
/** Where a value without quotes ends, by where its name stands. */
const ENDS = {
  line: new RegExp(String.raw`[\s\x1b]|${NEXT_PARAMETER}`, "g"),
  phrase: /[\r\n]| #/g,
  query: /[\s&#"'<>`\\]|\)(?=\]|[.,;)]?(?:\s|$))/g,
  connection: /[;\r\n"]|'(?!\w)|\\[rn"]| [\w-]{1,32}=/g,
  inline: new RegExp(String.raw`[,;)}\]\\.]{0,4}(?:[\s"'\`\x1b]|$)|\\[rn]|</|${NEXT_PARAMETER}|,\w{1,32}[=:]`, "g"),
  element: /<[/a-z]|\]\]>|[\r\n]/g,
  encoded: /%26|[\s&#"'<>]/g,
  braces: /\}/g,
};
const QUOTE_ENDS = new Map<string, RegExp>();

/** A member, a call, an index, a generic type or an operator after an identifier, or the start of a literal. */
const EXPRESSION =
  /^[-&*!+@$]{0,2}([A-Za-z_$][\w$]*)(?:[?!]?\.[A-Za-z_$#]|::|->|!?[([<]|\|\||&&|\?|=[=>]|[,;)}]|\+\+)|^[-!~]*[([{/]/;
const CODE_NEARBY = /[({;][ \t]*$|\)[:,]?[ \t]*$|\b(?:def|self|this|return|const|let|var|func|class|import)[ .]/m;

/** What a program's tests and examples give as a password. */
const FIXTURE = /^(?:[a-z]+[_-]?)?(?:secret|pass|hidden|test)[a-z_-]*\d{0,3}[a-z_-]*$/;

function isInCode(text: string, at: number): boolean {
  return CODE_NEARBY.test(text.slice(Math.max(0, at - 160), at + 120));
}

function after(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

/** A value is read to its end only once its beginning has shown it to be a secret. */
function spanOf(text: string, start: number, ends: RegExp, isSecret: (value: string) => boolean): Span | undefined {
  const head = text.slice(start, start + JUDGED);
  const length = head.search(ends);
  if (!isSecret(length < 0 ? head : head.slice(0, length))) return undefined;
  if (length >= 0 && length < JUDGED - 8) return [start, start + length];
  ends.lastIndex = start;
  return [start, ends.exec(text)?.index ?? text.length];
}

function afterScheme(text: string, at: number): number {
  return at + (SCHEME.exec(text.slice(at, at + 16))?.[0].length ?? 0);
}

function quoted(text: string, at: number, label: Label): Span | undefined {
  OPENING_QUOTE.lastIndex = at;
  const quote = OPENING_QUOTE.exec(text)?.[1] ?? "";
  const ends = QUOTE_ENDS.getOrInsertComputed(quote, () =>
    quote === "'"
      ? /(?<!')'(?!')|[\r\n]/g
      : new RegExp(String.raw`(?<=(?:^|[^\\])(?:\\\\){0,8})${RegExp.escape(quote)}|[\r\n]`, "g"),
  );
  // In `"password=" + value + "&"`, the quote closes a string.
  const isBetweenStrings = (value: string): boolean => /^[+.].*[+.)]$|^[,;)\]}]+(?:\s|$)/.test(value);
  const isFixture = (value: string): boolean => quote === "'" && FIXTURE.test(value) && isInCode(text, at);
  const isSecret = (value: string): boolean =>
    !isBetweenStrings(value) && isSecretValue(label, value) && !isFixture(value);
  return spanOf(text, afterScheme(text, OPENING_QUOTE.lastIndex), ends, isSecret);
}

/** Code beyond doubt, however random the rest of it looks. */
function isPlainlyCode(value: string): boolean {
  const called = /^&?([A-Za-z_][\w.]{3,})[([{]/.exec(value)?.[1];
  return (called !== undefined && !looksRandom(called)) || /[,({]$|^\[\]|\.(?:password|secret|token)/i.test(value);
}

function isExpression(value: string): boolean {
  const found = EXPRESSION.exec(value);
  if (!found) return false;
  const [, identifier = ""] = found;
  if (identifier.length >= 4 && !looksRandom(`${identifier}${identifier}`)) return true;
  return !looksRandom(value) || !/\d[A-Za-z]|[A-Za-z]\d|[#@%^]/.test(value);
}

interface Place {
  name: string;
  /** The text just before the name. */
  before: string;
  /** The text between the name and the value. */
  separator: string;
}

/** Without quotes, a value could as well be code or prose. The syntax around it says how much doubt there is. */
function bare(text: string, at: number, label: Label, { name, before, separator }: Place): Span | undefined {
  const start = afterScheme(text, at);
  const isLiteral = (value: string): boolean => isSecretValue(label, value);
  if (separator.endsWith(">")) {
    const span = spanOf(text, start, ENDS.element, isLiteral);
    return span && after(CLOSING_TAG, text, span[1]) !== undefined ? span : undefined;
  }
  if (separator === "%3D") return spanOf(text, start, ENDS.encoded, isLiteral);
  if (separator === ":-") return spanOf(text, start, ENDS.braces, isLiteral);
  const startsLine = LINE_START.test(before);
  // In `A= b` the value is empty, and only a program has `:=`.
  if ((/^= /.test(separator) && !startsLine) || separator.includes(":=")) return undefined;
  if (separator === "=") {
    const isCall = (value: string): boolean =>
      /[,()[\]]/.test(value) && isExpression(value) && (!looksRandom(value) || /[,(]$|^[([]/.test(value));
    // On a line of an env file, a comma is part of the value.
    const isEnvLine = (value: string): boolean => startsLine && !/[a-z]/.test(name) && !/[()[\]]|,$/.test(value);
    const isSetting = (value: string): boolean => isLiteral(value) && (isEnvLine(value) || !isCall(value));
    if (IN_QUERY.test(before)) return spanOf(text, start, ENDS.query, isSetting);
    if (IN_CONNECTION_STRING.test(before) && !startsLine) {
      if (text[start] === "{") return spanOf(text, start + 1, ENDS.braces, looksRandom);
      const isOwn = (value: string): boolean => isSetting(value) && (!isExpression(value) || looksRandom(value));
      return spanOf(text, start, ENDS.connection, isOwn);
    }
    if (name.startsWith("-") || !/[a-z]/.test(name) || AFTER_SETTING.test(before))
      return spanOf(text, start, startsLine ? ENDS.line : ENDS.inline, isSetting);
  }
  const isConfig = (): boolean => startsLine && !isInCode(text, at);
  const isNotCode = (value: string): boolean => {
    if (isPlainlyCode(value) || !isLiteral(value)) return false;
    if (isExpression(value)) return looksRandom(value) && value.length >= 8 && !/[,;)\]]$/.test(value) && isConfig();
    if (/^\d+$/.test(value) || (looksRandom(value) && value.length >= 8)) return true;
    if (name.startsWith("--")) return !/^[A-Z_]+$|^[a-z]+$/.test(value);
    const endsLine = /^[ \t]*(?:[\r\n#;]|$)/.test(text.slice(start + value.length, start + value.length + 40));
    if (/^[A-Za-z]\w*_\w+$/.test(value)) return /^[A-Z][a-z].*\d$/.test(value) && endsLine && isConfig();
    if (/^[A-Za-z]*$/.test(value)) {
      // `password = word` is a statement, unless it is in a section of an INI file.
      const inSection = (): boolean => /^[ +-]?\[[\w. "-]+\]\r?$/m.test(text.slice(Math.max(0, at - 500), at));
      return endsLine && isConfig() && !/^[A-Z]+$/.test(value) && (!separator.includes(" =") || inSection());
    }
    if (/^[\w$]*$/.test(value)) return !isInCode(text, at);
    return /\d/.test(value) || (endsLine && isConfig()) || (separator === "=" && /^[a-z]+(?:-[a-z]+)+$/.test(value));
  };
  if (!startsLine) return spanOf(text, start, ENDS.inline, isNotCode);
  const isPhrase = (value: string): boolean =>
    value.includes(" ") && !/[=(|]/.test(value) && isLiteral(value) && isConfig();
  return (
    (label === "password" ? spanOf(text, start, ENDS.phrase, isPhrase) : undefined) ??
    spanOf(text, start, ENDS.line, isNotCode) ??
    spanOf(text, start, ENDS.inline, (value) => /^[A-Za-z\d]+$/.test(value) && isSecretValue("hint", value))
  );
}

function valueAt(text: string, at: number, label: Label, place: Place): Span | undefined {
  return after(OPENING_QUOTE, text, at) === undefined ? bare(text, at, label, place) : quoted(text, at, label);
}

/** A mere neighbour is weak evidence, except in SQL. */
function neighbour(text: string, at: number, label: Label, place: Place): Span | undefined {
  const isSql = place.name === "PASSWORD" && place.separator === " " && text[at] === "'";
  const word = /^["']?([^\s"']*)/.exec(text.slice(at, at + JUDGED))?.[1] ?? "";
  const isGenerated =
    /^(?!0x|--)(?=.*\d)(?=.*[A-Za-z])[^(_,\\]{8,}$/.test(word) && !/\.[a-z]{2,4}$/.test(word) && looksRandom(word);
  // Outside a table, a bar joins types.
  if (place.separator.includes("|") && !/(?:^|\n)\|[^\n]*$/.test(place.before)) return undefined;
  return isSql || (isGenerated && !place.before.endsWith("/")) ? valueAt(text, at, label, place) : undefined;
}

/** The `value` just before a `name`, which starts at `at`. */
function earlierValue(text: string, at: number, label: Label): Span | undefined {
  const from = Math.max(0, at - JUDGED);
  const [start, end] = VALUE_FIRST.exec(text.slice(from, at))?.indices?.[1] ?? [];
  if (start === undefined || end === undefined) return undefined;
  return isSecretValue(label, text.slice(from + start, from + end)) ? [from + start, from + end] : undefined;
}

/** The items of a list, or the lines of a YAML block. */
function* itemsOf(text: string, first: number, isBlock: boolean, label: Label, place: Place): Generator<Span> {
  // What is indented below a name is as often a section or a statement, so a word does not count.
  const strict = label === "password" && !isBlock ? "token" : label;
  for (let at: number | undefined = first; at !== undefined && after(MEMBER, text, at) === undefined;) {
    const span = valueAt(text, at, strict, place);
    if (!span) return;
    yield span;
    at = after(isBlock ? NEXT_LINE : NEXT_ITEM, text, span[1]);
  }
}

/** The secrets that follow the name which ends at `end`. */
function* valuesOf(text: string, name: string, end: number, label: Label): Generator<Span> {
  const start = end - name.length;
  const before = text.slice(Math.max(0, start - LONGEST_PREFIX), start);
  const isPairName = BEFORE_PAIR.test(before);
  const paired = isPairName ? after(PAIR, text, end) : undefined;
  const earlier = isPairName && paired === undefined ? earlierValue(text, start, label) : undefined;
  if (earlier) return yield earlier;
  const tagged = /<(?:\w+:)?$/.test(before) ? after(TAG_END, text, end) : undefined;
  const assigned = paired ?? tagged ?? after(ASSIGNS, text, end);
  const at = assigned ?? after(BESIDE, text, end);
  if (at === undefined) return;
  const separator = tagged === undefined ? text.slice(end, at) : ">";
  const place = paired === undefined ? { name, before, separator } : { name: "value", before: "", separator };
  const listed = assigned === undefined ? undefined : after(LIST, text, at);
  if (listed !== undefined) return yield* itemsOf(text, listed, /[|>]/.test(text[at] ?? ""), label, place);
  const isOption = /^--?[a-z]/.test(name) && separator === " " && text[at] !== "-";
  const span = assigned !== undefined || isOption ? valueAt(text, at, label, place) : neighbour(text, at, label, place);
  if (span) yield span;
}

/** In text, a bare `key` that is a setting or a query parameter is more often a credential than it is in data. */
function labelAt(text: string, start: number, name: string): Label | undefined {
  // A segment of a namespace or an ARN names a type.
  if (text[start - 1] === ":" && /::$|\barn:\S*$/.test(text.slice(Math.max(0, start - 100), start))) return undefined;
  // The name of an npm package, as in `@octokit/auth-token`.
  if (text[start - 1] === "/" && /@[\w-]+\/$/.test(text.slice(Math.max(0, start - 40), start))) return undefined;
  if (name.toLowerCase() !== "key") return labelOf(name);
  return /(?:[?&]|(?:^|\n) *)$/.test(text.slice(Math.max(0, start - 32), start)) ? "hint" : undefined;
}

/** The end of `\n`, `%26` or a terminal's colour code is no part of the name that follows it. */
function lengthOfEscape(text: string, at: number): number {
  return (after(ESCAPE_END, text, at) ?? at) - at;
}

export function findLabelled(text: string, spans: Span[]): void {
  if (text.length < 7) return;
  let values: Set<string> | undefined;
  CANDIDATE.lastIndex = 0;
  for (let found = CANDIDATE.exec(text); found; found = CANDIDATE.exec(text)) {
    const end = CANDIDATE.lastIndex;
    let start = found.index;
    while (start > 0 && found.index - start < LONGEST_PREFIX && NAME_CHARACTER.test(text[start - 1] ?? "")) start--;
    start += lengthOfEscape(text, start);
    const name = text.slice(start, end);
    const label = labelAt(text, start, name);
    if (!label) continue;
    for (const span of valuesOf(text, name, end, label)) {
      spans.push(span);
      CANDIDATE.lastIndex = Math.max(end, span[1]);
      values ??= new Set();
      if (values.size < MAX_REPEATED && span[1] - span[0] >= SHORTEST_REPEATED) values.add(text.slice(...span));
    }
  }
  // A diff may show the same value again, under another name or none.
  for (const value of values ?? []) if (looksRandom(value)) findLiteral(text, value, spans);
}
