// The commands, in the order and the groups of the help. Each one's code is loaded when it runs.
import { type Command, InvalidArgumentError } from "commander";
import { addAuditCommands } from "./commands/audit/family.ts";
import { addEditCommands } from "./commands/edit/family.ts";
import { addRunningCommands } from "./commands/running/family.ts";
import { command, commandGroup, commandWithJson, program } from "./program.ts";

function listening(base: Command): Command {
  return base
    .option("--host <host>", "the address to listen on")
    .option("--port <port>", "the port to listen on; 0 picks a free one", port)
    .option("--show-secrets", "print the tokens and the sign-in link even if the output is not a terminal");
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("A port is a number up to 65535.");
  return Number(text);
}

const PROFILE = ["--profile <name>", "offer only what this profile of the config does"] as const;
const AS = [
  "--as <who>",
  "the caller: local, key:NAME, user:SUB, email:ADDRESS or group:NAME, or several with commas",
] as const;
const LINKED = ["--as <who>", "the linked account of this caller: key:NAME or user:SUB"] as const;
const REMOTE = ["--url <url>", "ask this gateway, with the token in MANIFOLD_TOKEN, not your own processes"] as const;

program.commandsGroup("Serve:");
command("stdio", "Serve one client on stdin and stdout.", ["-c ~/gateway.yaml", "--profile research"])
  .option(...PROFILE)
  .action(async (options) => (await import("./commands/stdio.ts")).stdio(options));
listening(commandWithJson("serve", "Serve clients over HTTP.", ["", "-c team.yaml --host 0.0.0.0 --port 8080"])).action(
  async (options) => (await import("./commands/serve.ts")).serve(options),
);
listening(commandWithJson("demo", "Serve the bundled example servers over HTTP.", ["", "--traffic"]))
  .option("--traffic", "also make calls, some slow, failing or denied, to fill the dashboard")
  .action(async (options) => (await import("./commands/demo.ts")).demo(options));

program.commandsGroup("Set up:");
commandWithJson("init [files...]", "Gather your clients' servers into gateway.yaml.", ["", ".mcp.json -c team.yaml"])
  .option("-y, --yes", "take the servers of a project's own files without asking")
  .action(async (files, options) => (await import("./commands/init.ts")).init(files, options));
commandWithJson("install <client>", "Point a client at the gateway.", [
  "cursor --dry-run",
  "claude-code --profile research",
  "codex --url https://mcp.example.com",
  "cursor --undo",
])
  .option(...PROFILE)
  .option("--url <url>", "add a team's gateway, with the token in MANIFOLD_TOKEN if that is set")
  .option("--no-check", "do not start the servers to compare their tools")
  .option("--file <file>", "change this file of the client's, and no other")
  .option("-y, --yes", "make the change without asking")
  .option("--dry-run", "show the change, and write nothing")
  .option("--undo", "put the client's own servers back")
  .action(async (client, options) => (await import("./commands/install.ts")).install(client, options));
program
  .command("list-servers <client>", { hidden: true })
  .option("-c, --config <file>")
  .action(async (client, options) => (await import("./commands/list-servers.ts")).listServers(client, options));
addEditCommands();
commandWithJson("check", "Check the config and run its policy tests.", ["", "-c team.yaml --no-secrets"])
  .option("--no-secrets", "do without the variables, files and secrets that are missing, as in a CI")
  .action(async (options) => (await import("./commands/check.ts")).check(options));
commandWithJson("doctor", "Start each server, and say what is wrong.", ["", "-c .mcp.json --json"]).action(
  async (options) => (await import("./commands/doctor.ts")).doctor(options),
);
commandWithJson("lock", "Pin tool definitions in gateway.lock.", ["", "--check"])
  .option("--check", "show how the servers differ from the lock, and write nothing")
  .action(async (options) => (await import("./commands/lock.ts")).lock(options));
commandWithJson("login <server>", "Log in to a remote server with OAuth.", ["github", "github --no-browser"])
  .option("--no-browser", "only print the address to open")
  .option(...LINKED)
  .action(async (name, options) => (await import("./commands/login.ts")).login(name, options));
commandWithJson("logout <server>", "Delete a server's stored login.", ["github"])
  .option(...LINKED)
  .action(async (name, options) => (await import("./commands/login.ts")).logout(name, options));
commandWithJson("key <name>", "Make an API key, with its entry for the config.", ["ci --groups bots"])
  .option("--groups <groups...>", "the key's groups")
  .action(async (name, options) => (await import("./commands/key.ts")).key(name, options));

program.commandsGroup("Try:");
commandWithJson("tools", "List the tools as a client sees them.", ["", "--as group:writers", '--search "read a file"'])
  .option("--search <text>", "show the best matches, as search_tools would")
  .option(...PROFILE)
  .option(...AS)
  .action(async (options) => (await import("./commands/tools.ts")).tools(options));
commandWithJson("call <name> [json]", "Call a tool, by the same path as a client.", [
  `users__query_user '{"userId":"001"}'`,
  "users__query_user - < arguments.json",
])
  .option("-y, --yes", "confirm the call, if a rule asks for that")
  .action(async (name, json, options) => (await import("./commands/call.ts")).call(name, json, options));
commandWithJson("explain <name> [json]", "Say what policy would decide, and by which rule.", [
  "files/move_file --as key:ci",
])
  .option(...AS)
  .option("--seen <marks>", "the marks that the caller has, with commas", (list, earlier: string[] = []) => [
    ...earlier,
    list,
  ])
  .action(async (name, json, options) => (await import("./commands/explain.ts")).explain(name, json, options));

program.commandsGroup("Operate:");
commandWithJson("dashboard", "Serve the dashboard for all your gateways.", ["", "--links"])
  .option("--port <port>", "the loopback port to listen on; a free one by default", port)
  .option("--links", "only print a fresh sign-in link to each running serve")
  .action(async (options) => (await import("./commands/dashboard.ts")).dashboard(options));
commandWithJson("status", "Show your running gateways and their servers.", ["", "--json"]).action(async (options) =>
  (await import("./commands/status.ts")).status(options),
);
addRunningCommands();
commandWithJson("stats", "Sum up the calls of running and past gateways.", ["", "--since 7d"])
  .option("--since <time>", "a period such as 2h, or a date", "24h")
  .action(async (options) => (await import("./commands/stats.ts")).stats(options));
const REASON = ["--reason <text>", "why, for the caller and the audit log"] as const;
const approvals = commandGroup("approvals", "Decide the calls that wait for approval.", ["list", "approve ID"]);
commandWithJson(
  "list",
  "Show the waiting calls, with their arguments.",
  ["", "--url https://mcp.example.com"],
  approvals,
)
  .option(...REMOTE)
  .action(async (options) => (await import("./commands/approvals.ts")).listApprovals(options));
commandWithJson("approve <id>", "Let a waiting call run once.", ["ID"], approvals)
  .option(...REASON)
  .option(...REMOTE)
  .action(async (id, options) => (await import("./commands/approvals.ts")).decideApproval("approve", id, options));
commandWithJson("deny <id>", "Refuse a waiting call.", ["ID", 'ID --reason "Use staging"'], approvals)
  .option(...REASON)
  .option(...REMOTE)
  .action(async (id, options) => (await import("./commands/approvals.ts")).decideApproval("deny", id, options));
const marks = commandGroup("marks", "Show and clear what callers have read.", ["list", "clear key:ci"]);
commandWithJson("list", "Show each caller's marks, and the calls that set them.", [""], marks)
  .option(...REMOTE)
  .action(async (options) => (await import("./commands/marks.ts")).listMarks(options));
commandWithJson("clear <who>", "Clear a caller's marks.", ["key:ci", "local"], marks)
  .option(...REMOTE)
  .action(async (who, options) => (await import("./commands/marks.ts")).clearMarks(who, options));
commandWithJson("block [who]", "Shut a caller out at once, or list who is.", ["key:ci", "email:ann@example.com", ""])
  .option("--force", "block a name that the config does not have")
  .option(...REMOTE)
  .action(async (who, options) => (await import("./commands/block.ts")).block(who, options));
commandWithJson("unblock <who>", "Let a blocked caller in again.", ["key:ci"])
  .option(...REMOTE)
  .action(async (who, options) => (await import("./commands/block.ts")).unblock(who, options));
addAuditCommands(commandGroup("audit", "Check and read the audit log.", ["verify", "query --since 2h"]));

program.commandsGroup("Help:").helpCommand("help [command]", "Show a command's help.");

export { program };
