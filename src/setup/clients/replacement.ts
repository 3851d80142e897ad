// Which of the gateway's servers can take the place of one of a client's.
import { folderOf, projectIn } from "../../config/project.ts";
import type { Config } from "../../config/types.ts";
import { uncarried } from "../permissions/carry.ts";
import { missingRules } from "./approvals.ts";
import { type ClientFile, type Listed, serversIn } from "./client-file.ts";
import type { GatewayFile } from "./gateway-file.ts";
import { missingFrom, readServer, sameServer, validate } from "./import.ts";
import { type Moved, serversOffered } from "./moved.ts";
import { NotPortable } from "./references.ts";

interface Setup {
  /** All of the client's. */
  files: ClientFile[];
  gateway: GatewayFile;
  config: Config;
  /** Whether the client's ask rules can be given the new names. */
  carries: boolean;
  only: string | undefined;
}

/** The move, or else why the server stays. */
export function replacementOf(listed: Listed, { files, gateway, config, carries, only }: Setup): Moved | string {
  if (listed.file.list.length === 0) return "The file is a plug-in's. Switch the plug-in off instead.";
  try {
    const imported = readServer(listed, files);
    const limits = carries ? uncarried(imported.limitedIn, listed.name, files, only) : imported.limitedIn;
    if (limits.length > 0)
      return `It has limits of its own in ${limits.join(", ")}, which would not hold for the gateway.`;
    validate(listed.name, imported.entry);
    const hidesAnother = files.flatMap(serversIn).some(({ name, project }) => name === listed.name && !project);
    if (listed.project && imported.entry.disabled === "true" && hidesAnother)
      return "It switches your own server of that name off in this project.";
    const copies = [...gateway.servers].filter(([, entry]) => sameServer(entry, imported));
    if (copies.length === 0) return "The gateway has no server that is started the same way.";
    // A window in a folder such as the home folder has no project.
    const project = listed.project && folderOf(projectIn(listed.project, ""));
    const offered = serversOffered(config, project).map(({ name }) => name);
    const [best] = copies
      // One that is disabled is in no project.
      .filter(([name]) => offered.includes(name) || !config.servers.some((server) => server.name === name))
      .map(([server, entry]) => {
        const rules = missingRules(gateway.settings, server, imported.asking).length ? ["its confirm rules"] : [];
        return { server, missing: [...Object.keys(missingFrom(entry, imported)), ...rules] };
      })
      .sort((a, b) => a.missing.length - b.missing.length);
    if (!best)
      return `The gateway does not offer its copy in ${listed.project ?? "every project"}. Run \`manifold init\`.`;
    if (best.missing.length > 0)
      return `The gateway's copy differs in ${best.missing.join(" and ")}. \`manifold init\` updates it.`;
    return { listed, imported, server: best.server };
  } catch (error) {
    if (error instanceof NotPortable) return error.message;
    throw error;
  }
}
