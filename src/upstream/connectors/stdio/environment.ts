import { delimiter, dirname } from "node:path";
import { mergeVariables, variableIn } from "../../../platform/variables.ts";

/** Path, home, locale, temp, proxy and CA: what programs need to run, and none of the gateway's secrets. */
const INHERITED = new RegExp(
  `^(${[
    "PATH|PATHEXT|SHELL|COMSPEC|TERM|SYSTEMROOT|SYSTEMDRIVE|WINDIR|PROGRAMDATA|PROGRAMFILES(\\(X86\\))?",
    "PROCESSOR_ARCHITECTURE|DISPLAY|WAYLAND_DISPLAY",
    "HOME|USER|LOGNAME|USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH|APPDATA|LOCALAPPDATA|XDG_(\\w+_HOME|RUNTIME_DIR)",
    "LANG|LANGUAGE|LC_\\w+|TZ",
    "TMPDIR|TEMP|TMP",
    "(HTTPS?|ALL|NO)_PROXY",
    "NODE_USE_(SYSTEM_CA|ENV_PROXY)|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE",
  ].join("|")})$`,
  "i",
);

/** Lists the config files of the gateways that a process runs under, so that one that launches itself can tell. */
export const ANCESTORS = "MANIFOLD_ANCESTORS";

export function childEnvironment(configured: Record<string, string>): Record<string, string> {
  const inherited: Record<string, string> = {};
  for (const [name, value] of Object.entries(process.env)) {
    if (value !== undefined && INHERITED.test(name)) inherited[name] = value;
  }
  // Desktop apps start us with a minimal PATH; `npx` is usually beside the Node that is running.
  const PATH = [variableIn(inherited, "PATH"), dirname(process.execPath)].filter(Boolean).join(delimiter);
  return mergeVariables([inherited, { PATH }, configured]);
}
