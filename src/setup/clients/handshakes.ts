// What each client declares when it connects. A server's lists are cached for each set of capabilities.
import { Json } from "../../json/json.ts";
import { APPS, type Capabilities, type Declared, readCapabilities } from "../../protocol/capabilities.ts";
import type { Era } from "../../protocol/eras.ts";
import { pathsOf } from "./client-file.ts";
import { CLIENTS } from "./table.ts";

export interface Handshake {
  era: Era;
  declared: Declared;
}

const roots = { listChanged: true };
const elicitation = { form: {}, url: {} };
const extensions = { [APPS]: { mimeTypes: ["text/html;profile=mcp-app"] } };

/** A client that is not here declares nothing. A wrong row costs one start of each server, at the client's first launch. */
const HANDSHAKES: Record<string, Handshake> = {
  "claude-code": { era: "modern", declared: { roots, elicitation } },
  "claude-desktop": { era: "legacy", declared: { extensions } },
  cursor: { era: "legacy", declared: { roots, elicitation: {}, extensions } },
  vscode: { era: "legacy", declared: { roots, sampling: {}, elicitation, extensions } },
  gemini: { era: "legacy", declared: { roots } },
  codex: { era: "modern", declared: { elicitation } },
  opencode: { era: "legacy", declared: { roots } },
};

export function handshakeOf(client: string): Handshake {
  return HANDSHAKES[client] ?? { era: "legacy", declared: {} };
}

export function capabilitiesOfClient(client: string): Capabilities {
  const { era, declared } = handshakeOf(client);
  return readCapabilities(Json.of(declared), era);
}

/** The names of the clients that have a file for this user, or in the working folder. */
export function knownClients(): string[] {
  return CLIENTS.filter((client) => pathsOf(client).length > 0).map(({ name }) => name);
}
