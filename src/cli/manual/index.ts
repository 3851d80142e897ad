// What a command's help and the reference say after its examples. A key is a command's name, such as "audit query".
// The text is Markdown without links. A blank line starts a paragraph, and a line that starts with "- " an item.
import { access } from "./access.ts";
import { general } from "./general.ts";
import { operations } from "./operations.ts";
import { policy } from "./policy.ts";
import { setup } from "./setup.ts";

export const MANUAL = [general, setup, access, policy, operations];

/** Several subjects may have something to say about one command. */
export function notesOn(name: string): string {
  return MANUAL.flatMap((notes) => notes[name] ?? [])
    .map((text) =>
      text
        .trim()
        .replace(/^ +/gm, "")
        .replace(/(?<!\n)\n(?!\n|- )/g, " "),
    )
    .join("\n\n");
}
