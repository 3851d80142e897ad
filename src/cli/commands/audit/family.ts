import { type Command, InvalidArgumentError, Option } from "commander";
import { commandWithJson } from "../../program.ts";

export function whole(text: string): number {
  if (!/^\d{1,6}$/.test(text)) throw new InvalidArgumentError("It must be a whole number below a million.");
  return Number(text);
}

/** Declares `manifold audit`'s commands. Their code is loaded when they run. */
export function addAuditCommands(audit: Command): void {
  const command = (name: string, summary: string, examples: string[]): Command =>
    commandWithJson(name, summary, examples, audit).option(
      "--dir <folder>",
      "the log's folder, in place of the config's",
    );
  const reading = (name: string, summary: string, examples: string[]): Command =>
    command(name, summary, examples)
      .option(
        "--who <caller>",
        "local, key:NAME, user:SUB, email:ADDRESS, group:NAME, or only the name; * stands for any text",
      )
      .option("--tool <name>", "the server's own name, SERVER/NAME or SERVER__NAME; * stands for any text")
      .addOption(new Option("--decision <decision>", "only records with this decision").choices(["allow", "deny"]))
      .option("--session <session>", "only calls with this session, as records give it")
      .option("--address <address>", "only records with this client address; * stands for any text")
      .option("--mark <name>", "only calls whose caller had this mark")
      .option("--arguments <json>", "only calls that were sent exactly these arguments; - reads stdin");
  const ranged = (name: string, summary: string, examples: string[]): Command =>
    reading(name, summary, examples)
      .option("--since <time>", "such as 2h, 7d, 2026-12-29 or an ISO time; UTC unless it says otherwise")
      .option("--until <time>", "likewise; a date includes that day");

  command("verify", "Check that the log has not been altered.", ["", "--against checkpoint.json"])
    .option("--against <file>", "a checkpoint that the log must still agree with")
    .action(async (options) => (await import("./verify.ts")).verify(options));
  command("checkpoint", "Print where each series ends, to keep somewhere safe.", ["> checkpoint.json"]).action(
    async (options) => (await import("./verify.ts")).checkpoint(options),
  );
  ranged("query", "List calls and events in time order.", ["--since 2h --decision deny", "--who key:ci --csv"])
    .option("--csv", "print CSV")
    .action(async (options) => (await import("./query.ts")).query(options));
  ranged("replay", "Judge past calls by the config, and count what would change.", [
    "--since 30d",
    "-c draft.yaml",
  ]).action(async (options) => (await import("./replay.ts")).replay(options));
  reading("tail", "Show the latest records, then follow every process.", ["", '--tool "files/*"'])
    .option("--csv", "print CSV")
    .option("-n, --lines <count>", "how many earlier records to show", whole, 10)
    .action(async (options) => (await import("./query.ts")).tail(options));
}
