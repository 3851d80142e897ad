export const code = (text: string): string => `\`${text}\``;

export const codes = (names: Iterable<string>): string => [...names].map(code).join(", ");

/** A link to a heading of the same page, whose anchor is as GitHub forms it. */
export function link(text: string, heading: string): string {
  const anchor = heading.toLowerCase().replace(/[^\w -]/g, "");
  return `[${text}](#${anchor.replaceAll(" ", "-")})`;
}

export function table(head: string[], rows: string[][]): string {
  if (rows.length === 0) return "";
  const cell = (text: string): string => text.replaceAll("|", "\\|").replace(/\s*\n\s*/g, " ");
  return [head, head.map(() => "---"), ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
}

export const blocks = (parts: (string | undefined)[]): string => parts.filter(Boolean).join("\n\n");
