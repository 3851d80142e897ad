import type { FeatureContext } from "../../gateway/feature.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Keyring } from "../../state/keyring.ts";
import { log } from "../../telemetry/log.ts";
import { connectorFor } from "../../upstream/connectors/index.ts";
import { reseal, sealedFiles, TokenFile } from "../../upstream/oauth/token-file.ts";

/** Moves the operator's logins to the first secret, used or not, so that an older one can be removed. Never rejects. */
export async function resealLogins({ config, stateDir, storage }: FeatureContext): Promise<void> {
  const { auth, cluster, servers } = config;
  const secrets = [...((auth !== "none" && auth.secret) || []), ...(cluster?.secret ?? [])];
  try {
    for (const launch of servers.flatMap((server) => connectorFor(server).remote ?? [])) {
      await reseal(new TokenFile(stateDir, launch, storage.keyring).path, storage.keyring);
    }
    // Those of disabled servers too. One under the generated secret may be another config's, which must still open it.
    const configured = new Keyring(secrets);
    for (const path of configured.isRotating ? await sealedFiles(stateDir) : [])
      await reseal(path, async () => configured);
  } catch (error) {
    log.warn(`Stored logins could not be encrypted again. Keep any older secret: ${messageOf(error)}`);
  }
}
