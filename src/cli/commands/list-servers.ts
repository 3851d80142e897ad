import { locateConfig } from "../../config/locate.ts";
import { loadConfig } from "../../runtime/config.ts";
import { fillCache } from "../../setup/fill-cache.ts";
import { interruption, silenceLog } from "../local-client.ts";
import { type Options, printJson } from "../output.ts";

/** Run by `install`, in the folder and with the variables that the client will give the gateway. */
export async function listServers(client: string, options: Options): Promise<void> {
  silenceLog();
  const config = loadConfig(locateConfig(options.config, { workingFolder: false }));
  printJson(JSON.stringify(await fillCache(config, { clients: [client], signal: interruption() })));
}
