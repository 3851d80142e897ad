import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { ServerConfig, StdioLaunch } from "../../../config/types.ts";
import type { Connector } from "../connector.ts";
import { StdioTransport } from "./transport.ts";

export function stdioConnector(launch: ServerConfig["launch"]): Connector | undefined {
  if (launch.kind !== "stdio") return undefined;
  return {
    runsProcess: true,
    load: async () => (server, receiver) => new StdioTransport(server, launch, receiver),
    fingerprint: () => editTimes(launch),
    advice({ cause }, setting) {
      if (cause === "project") return `Run this in a project's folder, or name a folder in ${setting("cwd")} and args.`;
      if (launch.sandbox && cause === "launch")
        return "It never runs unconfined. See docs/guides/injection.md for what a sandbox needs.";
      if (launch.sandbox)
        return `Check that ${setting("sandbox")} lists the folders and hosts that it needs. MANIFOLD_LOG=debug shows all its output.`;
      return cause === "launch"
        ? `Install the program, or correct ${setting("command")} or cwd. A full path works under any PATH.`
        : `Check ${setting("args")} and env: a server inherits few variables. MANIFOLD_LOG=debug shows all its output.`;
    },
  };
}

/** A server whose script was edited may offer something else. Folders are left out: their times change with any use. */
function editTimes({ command, args, cwd }: StdioLaunch): unknown[] {
  return [command, ...args].map((word) => {
    try {
      const file = statSync(resolve(cwd, word), { throwIfNoEntry: false });
      return file?.isFile() && file.mtimeMs;
    } catch {
      return undefined;
    }
  });
}
