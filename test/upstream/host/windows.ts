import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Sandbox } from "../../support/index.ts";

/** A sandbox whose one server, `s`, is shared. */
export const sharing = (entry: object, settings: object = {}) =>
  new Sandbox({ servers: { s: { ...entry, isolation: "shared" } }, ...settings });

export function hostsOf({ stateDir }: Sandbox): { pid: number; socket: string }[] {
  const folder = join(stateDir, "host");
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.map((name) => JSON.parse(readFileSync(join(folder, name), "utf8")));
}
