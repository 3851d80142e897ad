import { AdminClient } from "../admin/client.ts";
import { UsageError } from "../config/error.ts";
import { locateConfig } from "../config/locate.ts";
import { webUrl } from "../config/schema/values.ts";
import { stateDir } from "../state/folder.ts";
import type { Options } from "./output.ts";

export interface RemoteOptions extends Options {
  url?: string;
}

/** The gateway at `--url`, or else this user's running ones: with `-c`, those of that config. */
export async function gatewaysFor({ url, config }: RemoteOptions): Promise<AdminClient[]> {
  if (url === undefined) {
    const path = config === undefined ? undefined : locateConfig(config, { workingFolder: true });
    return (await AdminClient.local(stateDir())).filter(({ process }) => !path || process?.config === path);
  }
  if (config !== undefined) throw new UsageError("Choose one of -c and --url.");
  if (!webUrl.safeParse(url).success) throw new UsageError("--url must start with http:// or https://.");
  const token = process.env.MANIFOLD_TOKEN?.trim();
  if (!token) throw new UsageError("--url needs an admin's token in MANIFOLD_TOKEN.");
  return [AdminClient.at(url, token)];
}
