// macOS, where the library writes a profile for sandbox-exec.
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import type { Mode } from "./access.ts";
import type { Backend } from "./backend.ts";
import { isWithin } from "./paths.ts";

const DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/dtracehelper"];

export const seatbelt: Backend = {
  system: [
    ...["/usr", "/bin", "/sbin", "/etc", "/dev", "/Library", "/opt/homebrew", "/opt/local", "/nix/store"],
    // Not all of /System, whose Volumes folder holds the users' data.
    ...["/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Applications/Xcode.app"],
    ...["/var/db/timezone", "/var/db/dyld", "/var/select"],
  ],

  async wrap({ confined: { network }, access, command, temp, ended }) {
    const having = (mode: Mode): string[] => [...access.rules].flatMap(([path, its]) => (its === mode ? path : []));
    const write = [...having("write"), temp];
    // The library lets a denial of writes win over a folder inside it.
    const protectedPaths = [...having("hide"), ...having("read")].filter(
      (path) => write.some((each) => isWithin(path, each)) && path !== "/dev",
    );
    const wrapped = wrapCommandWithSandboxMacOS({
      command,
      binShell: "/bin/bash",
      needsNetworkRestriction: true,
      readConfig: {
        denyOnly: access.rules.has("/") ? [] : ["/"],
        literalDenyOnly: having("hide"),
        literalAllowWithinDeny: [...having("read"), ...write, ...access.links.map(({ path }) => path)],
      },
      writeConfig: {
        allowOnly: DEVICES,
        literalAllowOnly: write,
        denyWithinAllow: [],
        literalDenyWithinAllow: protectedPaths,
      },
      ...(network.length > 0 && (await (await import("./proxy.ts")).proxyOnPorts(network, ended))),
    });
    return ["/bin/bash", "-c", `exec ${wrapped}`];
  },
};
