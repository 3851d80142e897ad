import { locateConfig } from "../../../config/locate.ts";
import type { ConfigText } from "../../../setup/edit/config-text.ts";
import { editConfig } from "../../../setup/edit/edit-config.ts";
import { withDisabled, withoutServer } from "../../../setup/edit/server-edits.ts";
import { type Options, print, printJson } from "../../output.ts";

export async function remove(server: string, options: Options): Promise<void> {
  const config = locateConfig(options.config, { workingFolder: true });
  let unusedSecrets: string[] = [];
  await editConfig(config, (before) => {
    const after = withoutServer(before, server);
    unusedSecrets = [...secretsIn(before).difference(secretsIn(after))];
    return after;
  });
  if (options.json) return printJson(JSON.stringify({ ok: true, config, server, changed: true, unusedSecrets }));
  print(`Removed ${server} from ${config}.`);
  // Another config may use them.
  for (const name of unusedSecrets) print(`To delete its secret too: manifold secret remove ${name}`);
}

export async function setDisabled(server: string, disabled: boolean, options: Options): Promise<void> {
  const config = locateConfig(options.config, { workingFolder: true });
  const changed = await editConfig(config, (before) => withDisabled(before, server, disabled));
  if (options.json) return printJson(JSON.stringify({ ok: true, config, server, changed }));
  print(`${server} is ${changed ? "now" : "already"} ${disabled ? "disabled" : "enabled"} in ${config}.`);
}

export function secretsIn({ text }: ConfigText): Set<string> {
  return new Set(text.match(/(?<=(?<!\$)\$\{secret:)[\w.-]+(?=\})/g));
}
