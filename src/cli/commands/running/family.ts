import { commandWithJson } from "../../program.ts";
import { whole } from "../audit/family.ts";

/** Declares the commands that act on running gateways. Their code is loaded when they run. */
export function addRunningCommands(): void {
  commandWithJson("restart <server>", "Restart a server wherever it is running.", [
    "github",
    "github -c team.yaml",
  ]).action(async (name, options) => (await import("./restart.ts")).restart(name, options));
  commandWithJson("logs <server>", "Show what a server has written to stderr.", ["github", "-f github"])
    .option("-f, --follow", "go on showing new lines, of every window")
    .option("-n, --lines <count>", "how many earlier lines to show; by default all, or 10 with -f", whole)
    .action(async (name, options) => (await import("./logs.ts")).logs(name, options));
}
