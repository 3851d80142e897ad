import { commandGroup, commandWithJson } from "../../program.ts";

const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The commands that change the config or its secrets. */
export function addEditCommands(): void {
  commandWithJson("add <name> [target...]", "Add a server to the config, and try it.", [
    "memory -- npx -y @modelcontextprotocol/server-memory",
    "db --project -e DB_PASSWORD -- node ./server.js",
    "tracker https://mcp.example.com/mcp",
    "billing https://billing.example.com/v2 --openapi billing.yaml",
    "weather --from io.github.example/weather --set units=celsius",
  ])
    .option("-e, --env <name[=value]>", "a variable for the command; without a value, this shell's", repeated)
    .option("-H, --header <name: value>", "a header for the URL", repeated)
    .option("--cwd <folder>", "the command's working folder")
    .option("--project", "offer it only in the project in the working folder")
    .option("--expand", "read ${...} in the target, --env, --header, --cwd and --openapi as the config does")
    .option("--openapi <document>", "an HTTP API's OpenAPI document, as a file or a URL")
    .option("--from <source>", "a server.json, or NAME[@VERSION] in the MCP registry")
    .option("--set <name=value>", "with --from: a value for one of the server's inputs", repeated)
    .option("--via <kind>", "with --from: npm, pypi, oci, nuget or remote")
    .option("--registry <url>", "with --from: another registry than the official one")
    .option("-y, --yes", "with --from: add and run it without asking")
    .option("--no-try", "do not start the server")
    .action(async (name, target, options) => (await import("./add.ts")).add(name, target, options));
  commandWithJson("remove <server>", "Take a server out of the config.", ["memory"]).action(async (name, options) =>
    (await import("./change.ts")).remove(name, options),
  );
  commandWithJson("enable <server>", "Turn a disabled server on.", ["memory"]).action(async (name, options) =>
    (await import("./change.ts")).setDisabled(name, false, options),
  );
  commandWithJson("disable <server>", "Turn a server off, and keep its settings.", ["memory"]).action(
    async (name, options) => (await import("./change.ts")).setDisabled(name, true, options),
  );

  const secret = commandGroup("secret", "Keep the values of ${secret:NAME} in the keychain.", ["set db", "list"]);
  commandWithJson("set <name>", "Store a secret, from a hidden prompt or stdin.", ["db", "db < password.txt"], secret)
    .option("--file", "keep it in a file that only you can read, not in the keychain")
    .action(async (name, options) => (await import("./secret.ts")).setSecret(name, options));
  commandWithJson("list", "Name the stored secrets.", [""], secret).action(async (options) =>
    (await import("./secret.ts")).listSecrets(options),
  );
  commandWithJson("remove <name>", "Delete a secret.", ["db"], secret).action(async (name, options) =>
    (await import("./secret.ts")).removeSecret(name, options),
  );
}
