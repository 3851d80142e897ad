/** What an argument holds, going by its name. A server's `path` needs every check, and its `content` next to none. */
export type ArgumentKind = "path" | "text" | "other";

const TEXT = /(?:content|text|str|string|message|body|query|pattern|description|title|code)s?$/i;
const PATH = /path|dir|folder|file|source|src|dest|target|root|cwd|repo|location|ur[il]|^(?:from|to)$/i;

const MAX_CACHED = 4096;
const MAX_CACHED_KEY = 64;
const MAX_KEY = 4096;
const kinds = new Map<string, ArgumentKind>();

export function kindOf(key: string): ArgumentKind {
  // It is no argument's name, so what it holds gets every check.
  if (key.length > MAX_KEY) return "path";
  if (key.length > MAX_CACHED_KEY) return classify(key);
  if (kinds.size >= MAX_CACHED) kinds.clear();
  return kinds.get(key) ?? kinds.getOrInsert(key, classify(key));
}

function classify(key: string): ArgumentKind {
  if (TEXT.test(key) && !/path|context/i.test(key)) return "text";
  return PATH.test(key) ? "path" : "other";
}

/** Whether a string is too plainly something else to be taken for a path. */
export function isPlainText(text: string, kind: ArgumentKind): boolean {
  // To a file server an empty path is its root, so that counts.
  if (kind === "path") return false;
  return kind === "text" ? text === "" || /\s/.test(text) : text.trim() === "";
}
