/** Text as one word of a command that is to be pasted into a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w.@/:-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
