import { DigestKey } from "../../../audit/argument-digest.ts";
import type { AuditRecord } from "../../../audit/parts.ts";
import { loadWithStandIns } from "../../../runtime/config.ts";
import { stateDir } from "../../../state/folder.ts";
import { Keyring } from "../../../state/keyring.ts";
import { complain, EXIT } from "../../output.ts";
import { readArguments } from "../call.ts";
import { type AuditOptions, configIfAny } from "./folder.ts";

const UNCHECKED =
  "Some calls could not be checked: their digest was made with a key that is not here. " +
  "Use the gateway's config, variables and state folder, and keep older keys in the list.";
const NO_DIGEST = "Some calls could not be checked: their records have no digest.";

/** Tests whether a call was sent exactly these arguments. It says so if it cannot tell, lest that pass for a no. */
export async function sentArguments(json: string, options: AuditOptions): Promise<(record: AuditRecord) => boolean> {
  const args = await readArguments(json, "--arguments");
  const path = configIfAny(options);
  const config = path === undefined ? undefined : loadWithStandIns(path, new Set());
  const keyrings = [
    new Keyring(config?.audit.hmacKey ?? []),
    await Keyring.of(config ?? { auth: "none", cluster: undefined }, stateDir()),
  ];
  const keys = keyrings.flatMap(DigestKey.allOf);
  const wanted = new Set<unknown>(await Promise.all(keys.map((key) => key.digest(args))));
  const said = new Set<string>();
  return ({ type, digest }) => {
    if (type === "call" && !keys.some(({ id }) => String(digest).startsWith(id))) {
      const problem = digest === undefined ? NO_DIGEST : UNCHECKED;
      if (!said.has(problem)) complain(problem);
      said.add(problem);
      if (digest !== undefined) process.exitCode = EXIT.failed;
    }
    return wanted.has(digest);
  };
}
