import type { Command } from "commander";
import { notesOn } from "../../src/cli/manual/index.ts";
import { examplesOf, namesOf } from "../../src/cli/program.ts";
import { program } from "../../src/cli/tree.ts";
import { blocks, code, link, table } from "./markdown.ts";

const help = program.createHelp();
/** The page describes these once. */
const COMMON = ["--config", "--json", "--help"];

/** Those that the help lists, in its order, each followed by its own. */
export function commandsUnder(parent: Command = program): Command[] {
  const listed = help.visibleCommands(parent).filter((command) => command.name() !== "help");
  return listed.flatMap((command) => [command, ...commandsUnder(command)]);
}

function section(command: Command): string {
  const names = namesOf(command);
  const options = help.visibleOptions(command).filter(({ long = "" }) => !COMMON.includes(long));
  return blocks([
    `${"#".repeat(names.length)} ${code(names.join(" "))}`,
    command.description(),
    `Usage: ${code(help.commandUsage(command))}`,
    table(
      ["Option", "Description"],
      options.map((option) => [code(option.flags), help.optionDescription(option).replaceAll("*", "`*`")]),
    ),
    command.commands.length > 0 ? "" : `\`\`\`sh\n${examplesOf.get(command)?.join("\n")}\n\`\`\``,
    notesOn(names.slice(1).join(" ")),
  ]);
}

export function commandParts(): Record<string, string> {
  const commands = commandsUnder();
  const groups = Map.groupBy(
    commands.filter(({ parent }) => parent === program),
    (command) => command.helpGroup().replace(":", ""),
  );
  const row = (command: Command): string[] => [
    link(code(command.name()), namesOf(command).join(" ")),
    command.description(),
  ];
  return {
    index: blocks([...groups].map(([group, members]) => table([group, ""], members.map(row)))),
    sections: blocks(commands.map(section)),
  };
}
