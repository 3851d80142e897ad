import { shellWord } from "../../util/shell-word.ts";

/** The command that accepts changes. It names the config, since another folder's has another lock. */
export function lockCommand(configPath: string): string {
  return `manifold lock -c ${shellWord(configPath)}`;
}
