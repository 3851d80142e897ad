// Node knows itself by its real path, which a package manager removes at the next upgrade.
import { existsSync, realpathSync } from "node:fs";
import { basename, delimiter, isAbsolute, join } from "node:path";

const VERSIONED = /[\\/][^\\/]*\d+\.\d+\.\d+[^\\/]*[\\/]/;
/** Links that last for one shell or one run. */
const SHORT_LIVED = /fnm_multishells|node_modules|[\\/](te?mp|xfs-\w+|yarn--[^\\/]+)[\\/]node(\.exe)?$/i;

/** A link to the file that will follow upgrades, or else the path as it is. */
export function stablePath(real: string, searched = process.env.PATH ?? ""): string {
  const managers = [
    real.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/"),
    real.replace(/(\/snap\/[^/]+\/)\d+\//, "$1current/"),
  ];
  const folders = VERSIONED.test(real) ? searched.split(delimiter).filter(isAbsolute) : [];
  const links = folders
    .map((folder) => join(folder, basename(real)))
    .filter((path) => !VERSIONED.test(path) && !SHORT_LIVED.test(path));
  const leadsThere = (path: string): boolean => path !== real && existsSync(path) && realpathSync(path) === real;
  return [...managers, ...links].find(leadsThere) ?? real;
}
