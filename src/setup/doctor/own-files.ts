import type { Config } from "../../config/types.ts";
import { OwnFilesGuard } from "../../features/own-files/guard.ts";
import { stateDir } from "../../state/folder.ts";
import type { Finding } from "./finding.ts";

/** The guard sees only the paths that a call names, and a search or an archive of a folder above names none of them. */
export function* ownFileFindings(config: Config): Generator<Finding> {
  const guard = new OwnFilesGuard(config, stateDir());
  for (const server of config.servers) {
    const [folder] = server.allowOwnFiles || "sandbox" in server.launch ? [] : guard.exposedBy(server);
    if (folder === undefined) continue;
    yield {
      level: "warning",
      server: server.name,
      message: `Server "${server.name}" is given ${folder}, where the gateway keeps its own config or state.`,
      fix: "Calls that name those files are refused, but a tool that reads a whole folder can reach them. Give it a narrower folder, or move the config.",
    };
  }
}
