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
