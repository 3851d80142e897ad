import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

const page = readFileSync("docs/troubleshooting.md", "utf8");
const firstCells = [...page.matchAll(/^\| (`.*?`) \|/gm)].map(([, cell]) => cell);
const messages = firstCells.flatMap((cell) => [...cell.matchAll(/`(.*?)`/g)].map(([, message]) => message));

/** Without the manual and comments, which may quote a message that is gone. */
const source = globSync("src/**/*.ts", { exclude: ["src/cli/manual/**"] })
  .map((path) => readFileSync(path, "utf8").replace(/^\s*(\/\/|\/?\*).*/gm, ""))
  .join("\n");

test("the page quotes messages", () => expect(messages.length).toBeGreaterThan(20));

test.each(messages)("the source has the fixed words of: %s", (message) => {
  // The server's name and the rest of a message often come from different places.
  const parts = message.split(/"?…"?/).map((part) => part.trim());
  expect(parts.filter((part) => !source.includes(part))).toEqual([]);
});
