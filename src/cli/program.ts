// What every command has in common: -c, --json, examples in its help, and how it ends.
import { Command, CommanderError } from "commander";
import { ConfigError, UsageError } from "../config/error.ts";
import { IDENTITY } from "../protocol/eras.ts";
import { messageOf } from "../protocol/errors.ts";
import { releaseClosedTerminal } from "./hang-up.ts";
import { complain, EXIT, flushOutput, printJson, write } from "./output.ts";
import { hasColour, paint } from "./terminal.ts";

export const program = new Command("manifold")
  .description("An MCP gateway: many servers behind one endpoint.")
  .version(IDENTITY.version)
  .helpCommand(false)
  .configureHelp({ styleTitle: (title) => paint("bold", title), subcommandTerm: termOf })
  .configureOutput({ writeOut: write, getOutHasColors: () => hasColour(process.stdout), getErrHasColors: () => false })
  .showHelpAfterError("Add --help for usage and examples.")
  .addHelpText("after", '\nStart with "manifold demo". "manifold help COMMAND" shows its options and examples.')
  .exitOverride();

/** Every command has options, so the list of commands does not say so. */
function termOf(command: Command): string {
  return `${command.name()} ${command.usage().replace("[options]", "").trim()}`.trim();
}

/** Each example is what follows the command's name. */
export function command(usage: string, summary: string, examples: string[], parent = program): Command {
  const added = parent.command(usage).description(summary).option("-c, --config <file>", "the config file");
  return withExamples(added, examples);
}

export function commandWithJson(usage: string, summary: string, examples: string[], parent = program): Command {
  return command(usage, summary, examples, parent).option("--json", "print JSON");
}

/** A command that only holds others. */
export function commandGroup(name: string, summary: string, examples: string[]): Command {
  return withExamples(program.command(name).description(summary), examples);
}

/** Whole command lines, which the reference shows too. */
export const examplesOf = new Map<Command, string[]>();

function withExamples(command: Command, examples: string[]): Command {
  const lines = examples.map((example) => [...namesOf(command), example].join(" ").trim());
  examplesOf.set(command, lines);
  return command.addHelpText("after", `\nExamples:\n  ${lines.join("\n  ")}`);
}

export function namesOf(command: Command): string[] {
  return [...(command.parent ? namesOf(command.parent) : []), command.name()];
}

export async function run(): Promise<never> {
  process.once("exit", releaseClosedTerminal);
  // Commander's help cannot wait for an import, so the notes follow it.
  let helped: Command | undefined;
  program.addHelpText("afterAll", ({ command, error }) => {
    if (!error) helped = command;
    return "";
  });
  try {
    await program.parseAsync(withHelpAsOption(process.argv.slice(2)), { from: "user" });
  } catch (error) {
    report(error);
  }
  if (helped?.parent) await printNotes(helped);
  await flushOutput();
  process.exit();
}

/** Commander's help command reads only one name, and `audit query` has two. */
function withHelpAsOption(words: string[]): string[] {
  const [first, ...names] = words;
  // After an option or `--`, "--help" could be taken for a value, and the command would run.
  return first === "help" && names.length > 1 && !names.some((name) => name.startsWith("-"))
    ? [...names, "--help"]
    : words;
}

async function printNotes(command: Command): Promise<void> {
  const notes = (await import("./manual/index.ts")).notesOn(namesOf(command).slice(1).join(" "));
  const width = Math.min(Math.max(process.stdout.columns || 80, 44), 100) - 4;
  const help = command.createHelp();
  const wrap = (line: string): string =>
    help.boxWrap(line, width).replaceAll("\n", line.startsWith("- ") ? "\n    " : "\n  ");
  if (notes) void write(`\nNotes:\n${notes.replace(/^.+/gm, (line) => `  ${wrap(line)}`)}\n`);
}

function report(error: unknown): void {
  const ofParsing = error instanceof CommanderError;
  if (ofParsing && error.exitCode === 0) return;
  process.exitCode =
    ofParsing || error instanceof ConfigError || error instanceof UsageError ? EXIT.usage : EXIT.failed;
  // Commander has printed its own.
  if (!ofParsing) complain(messageOf(error));
  // The options may be the very thing that could not be parsed.
  if (process.argv.find((word) => word === "--json" || word === "--") !== "--json") return;
  const message = ofParsing && error.code === "commander.help" ? "Name a command." : messageOf(error);
  const problems = error instanceof ConfigError ? error.problems : undefined;
  printJson(JSON.stringify({ ok: false, error: { message: message.replace(/^error: /, "") }, problems }));
}
