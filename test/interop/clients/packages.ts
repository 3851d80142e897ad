// The clients, from their makers' own packages. Each is installed at first use, apart from the project's dependencies.
import { join } from "node:path";
import { installFromNpm } from "../npm.ts";

const PLATFORM = `${process.platform}-${process.arch}`;

/** No install script is run, so where one would link a native program into place, `program` names that itself. */
const PACKAGES = {
  "claude-code": {
    name: "@anthropic-ai/claude-code",
    version: "2.1.361",
    program: `@anthropic-ai/claude-code-${PLATFORM}/claude`,
  },
  codex: { name: "@openai/codex", version: "0.182.0", program: ".bin/codex" },
  gemini: { name: "@google/gemini-cli", version: "0.72.0", program: ".bin/gemini" },
  opencode: { name: "opencode-ai", version: "1.19.6", program: `opencode-${PLATFORM}/bin/opencode` },
  inspector: { name: "@modelcontextprotocol/inspector", version: "2.19.0", program: ".bin/mcp-inspector" },
};

export type ClientPackage = keyof typeof PACKAGES;

/** The path of the client's program. */
export async function installed(client: ClientPackage) {
  const { name, version, program } = PACKAGES[client];
  return join(await installFromNpm(name, version), program);
}
