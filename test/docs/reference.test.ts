import { globSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { commandsUnder } from "../../scripts/reference/commands.ts";
import { settingsSchema } from "../../scripts/reference/json-schema.ts";
import { settingsIn } from "../../scripts/reference/settings.ts";
import { generatedFiles } from "../../scripts/reference.ts";
import { MANUAL } from "../../src/cli/manual/index.ts";
import { namesOf } from "../../src/cli/program.ts";
import { duration } from "../../src/config/schema/values.ts";
import { parseConfig } from "../../src/runtime/config.ts";
import { Child, Sandbox } from "../support/index.ts";

const generated = await generatedFiles();
const source = globSync("src/**/*.ts").map((path) => readFileSync(path, "utf8"));
const found = (pattern: RegExp) => [...new Set(source.flatMap((text) => text.match(pattern) ?? []))];

test.each(Object.entries(generated))("%s is current", (path, text) => {
  const current = readFileSync(path, "utf8").replaceAll("\r\n", "\n") === text.replaceAll("\r\n", "\n");
  expect(current, `Run \`npm run reference\`, and commit ${path}.`).toBe(true);
});

test("every setting has a description", () => {
  const lacking = (schema, path: string[]): string[] =>
    (settingsIn(schema)?.settings ?? []).flatMap(([name, setting]) => [
      ...(setting.description ? [] : [[...path, name].join(".")]),
      ...lacking(setting, [...path, name]),
    ]);
  expect(lacking(settingsSchema(), [])).toEqual([]);
});

test("the defaults that descriptions state are those that a server gets", () => {
  const [server] = parseConfig("servers: { s: { command: x } }", "gateway.yaml", {}).servers;
  for (const name of ["timeout", "stallTimeout", "startTimeout", "protocol", "start", "isolation"]) {
    const row = new RegExp(`^\\| \`${name}\` \\|.*?\\| \`(\\w+)\` \\|`, "m");
    const stated = row.exec(generated["docs/reference/settings.md"])?.[1];
    expect(server[name], name).toBe(duration.safeParse(stated).data ?? stated);
  }
});

test("every metric in the source is listed", () => {
  const names = found(/(?<=(?:"(?:gauge|counter)",|flag\()\s*")\w+/g);
  expect(names.length).toBeGreaterThan(20);
  expect(names.filter((name) => !generated["docs/reference/metrics.md"].includes(`\`${name}\``))).toEqual([]);
});

test("every environment variable of ours is listed, but those that only pass between our processes", () => {
  const names = found(/MANIFOLD_(?!SANDBOX)[A-Z_]+/g);
  expect(names.filter((name) => !generated["docs/reference/settings.md"].includes(`\`${name}\``))).toEqual([]);
});

test("every note is about a command that exists", () => {
  const commands = commandsUnder().map((command) => namesOf(command).slice(1).join(" "));
  expect(MANUAL.flatMap(Object.keys).filter((name) => !commands.includes(name))).toEqual([]);
});

test.each([
  [["help", "doctor"], /Examples:.*\nNotes:\n {2}It calls no tool\./s],
  [["doctor", "--help"], /Examples:.*\nNotes:\n {2}It calls no tool\./s],
  [["help", "audit", "query"], /^Usage: manifold audit query/],
  [["help", "add", "name", "--", "program"], /^Usage: manifold add/],
])("manifold %j shows the command's help", async (words, expected) => {
  const entry = new Sandbox().entry();
  const child = new Child({ ...entry, args: [entry.args[0], ...words] });
  expect(await child.exited).toBe(0);
  expect(child.stdout).toMatch(expected);
  expect(child.stdout.split("\n").filter((line) => line.length > 80)).toEqual([]);
});
