// JSON text as a reviewer should see it. The dashboard's page uses this too, so it needs nothing from Node.

/**
 * What a reviewer could not see: control and format characters, which can hide a whole sentence. One non-joiner between
 * Arabic letters is Persian spelling.
 */
const INVISIBLE = /(?!(?<=\p{sc=Arabic})\u200c\p{sc=Arabic})[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\}|\[\]|[{}[\],:]|\s+/g;
/** Indenting further would make the text its depth times as long. */
const MAX_INDENT = 16;

/** Writes invisible characters as JSON's escapes. */
export function visible(text: string): string {
  return text.replace(INVISIBLE, (char) =>
    char.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
}

/** Indents JSON text. Unlike `JSON.stringify`, it keeps every digit of a number and shows invisible characters. */
export function readable(json: string): string {
  let depth = 0;
  const newline = (): string => `\n${"  ".repeat(Math.min(depth, MAX_INDENT))}`;
  return json.replace(TOKEN, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + newline();
    if (token === "}" || token === "]") return newline() + token;
    return token === ":" ? ": " : visible(token.trim());
  });
}

/** How two lists of JSON texts differ: from the first line that differs to the last, with a little context. */
export function readableDiff(from: string[], to: string[]): string[] {
  const lines = (texts: string[]): string[] => texts.flatMap((text) => readable(text).split("\n"));
  const [before, after] = [lines(from), lines(to)];
  const most = Math.min(before.length, after.length);
  let head = 0;
  while (head < most && before[head] === after[head]) head++;
  let tail = 0;
  while (tail < most - head && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return [
    ...before.slice(Math.max(0, head - 2), head).map((line) => `  ${line}`),
    ...before.slice(head, before.length - tail).map((line) => `- ${line}`),
    ...after.slice(head, after.length - tail).map((line) => `+ ${line}`),
  ];
}
