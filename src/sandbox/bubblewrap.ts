// Linux. The library isolates the network and the processes, and blocks Unix sockets. Its file rules start from the
// whole disk, and a write to what they hide succeeds and is lost, so it runs inside mounts that start from nothing.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { wrapCommandWithSandboxLinux } from "@anthropic-ai/sandbox-runtime/dist/sandbox/linux-sandbox-utils.js";
import { quote } from "@anthropic-ai/sandbox-runtime/dist/utils/shell-quote.js";
import manifest from "../../package.json" with { type: "json" };
import type { Backend, Wrapping } from "./backend.ts";
import { ancestors, follow, kindOf } from "./paths.ts";
import { findProgram, programPaths } from "./program.ts";

/** The library's relay to the HTTP proxy, inside the sandbox. */
const PROXY_PORT = 3128;
const SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin";

export const bubblewrap: Backend = {
  system: ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/sys", "/nix/store", "/home/linuxbrew"],

  async wrap(wrapping) {
    const { confined, folder, ended } = wrapping;
    const { network } = confined;
    const bwrapPath = installed("bwrap", "bubblewrap");
    const binShell = installed("bash");
    const socatPath = network.length > 0 ? installed("socat") : undefined;
    const applyPath = seccompHelper();
    const inner = await wrapCommandWithSandboxLinux({
      command: (socatPath ? loopbackRelays(network, socatPath) : "") + wrapping.command,
      needsNetworkRestriction: true,
      seccompConfig: { applyPath },
      ...{ bwrapPath, binShell },
      ...(socatPath && { socatPath, ...(await (await import("./proxy.ts")).proxyOnSockets(network, folder, ended)) }),
    });
    const tools = [bwrapPath, binShell, socatPath ?? binShell].flatMap((command) =>
      programPaths({ command, args: [], cwd: "/", env: {} }),
    );
    const mounts = mountsFor(wrapping, [applyPath, ...tools]);
    return [bwrapPath, "--die-with-parent", "--unshare-user", ...mounts, "--", binShell, "-c", `exec ${inner}`];
  },

  diagnose() {
    const bwrap = installed("bwrap", "bubblewrap");
    const args = ["--unshare-user", "--dev-bind", "/", "/"];
    const probe = [...args, bwrap, ...args, "--unshare-net", "--unshare-pid", "--proc", "/proc", "true"];
    const { status, stderr } = spawnSync(bwrap, probe, { encoding: "utf8", timeout: 5000 });
    if (status === 0) return;
    throw new Error(
      `bubblewrap cannot create user namespaces here (${stderr?.trim().split("\n")[0]}). Allow them: on Ubuntu, with ` +
        "`sysctl kernel.apparmor_restrict_unprivileged_userns=0`; in a container, in its security options.",
    );
  },
};

/** It blocks Unix sockets. Without it the library would go on, and leave them open. */
function seccompHelper(): string {
  const name = "@anthropic-ai/sandbox-runtime";
  if (!["x64", "arm64"].includes(process.arch)) throw new Error("sandbox needs an x64 or arm64 processor.");
  try {
    return createRequire(import.meta.url).resolve(`${name}/vendor/seccomp/${process.arch}/apply-seccomp`);
  } catch {
    // A project's own copy of the gateway does not see global packages.
    const [project] = import.meta.dirname.split("/node_modules/");
    const place = project && kindOf(`${project}/package.json`) ? quote(["--prefix", project]) : "-g";
    const install = `npm install ${place} ${name}@${manifest.peerDependencies[name].replace("^", "")}`;
    throw new Error(`sandbox needs the package ${name}. Install it beside the gateway, as with \`${install}\`.`);
  }
}

function installed(program: string, name = program): string {
  const path = findProgram(program, { cwd: "/", env: { PATH: process.env.PATH ?? SYSTEM_PATH } });
  if (path) return follow(path).real;
  throw new Error(`sandbox needs ${name}, which is not on PATH. Install it, as with \`apt install ${name}\`.`);
}

/** Serves each listed loopback port inside the sandbox too, for clients that know no proxy, such as a database's. */
function loopbackRelays(network: string[], socat: string): string {
  const listed = network.map((host) => /^(localhost|127\.0\.0\.1):(\d+)$/.exec(host)).filter((match) => match !== null);
  const relays = listed.map(([address, , port]) => {
    const ends = [
      `TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr`,
      `PROXY:127.0.0.1:${address},proxyport=${PROXY_PORT}`,
    ];
    const entry = `0100007F:${Number(port).toString(16).toUpperCase().padStart(4, "0")} `;
    const wait = `for _ in {1..200}; do [[ $(</proc/net/tcp) == *'${entry}'* ]] && break; kill -0 $! || break; done`;
    return `${quote([socat, ...ends])} </dev/null >/dev/null 2>&1 &\n${wait} 2>/dev/null\n`;
  });
  return relays.join("");
}

function mountsFor({ access, confined, folder, temp }: Wrapping, tools: string[]): string[] {
  const mounts = new Map<string, string[]>();
  const empty: string[] = [];
  const cover = (path: string): void => {
    mounts.set(path, ["--tmpfs", path]);
    empty.push(path);
  };
  const links = [...access.links];
  for (const path of [confined.cwd, homedir()]) {
    const found = follow(path);
    links.push(...found.links);
    if (found.real !== "/" && !access.isVisible(found.real)) cover(found.real);
  }
  for (const { real, links: way } of tools.filter(kindOf).map(follow)) {
    links.push(...way);
    if (!access.isVisible(real)) mounts.set(real, ["--ro-bind", real, real]);
  }
  for (const { path, target } of links) if (!access.isVisible(path)) mounts.set(path, ["--symlink", target, path]);
  for (const [path, mode] of access.rules) {
    if (mode !== "hide") mounts.set(path, [mode === "read" ? "--ro-bind" : "--bind", path, path]);
    else if (kindOf(path) === "folder") cover(path);
    else if (kindOf(path)) mounts.set(path, ["--ro-bind", "/dev/null", path]);
    // A mount point cannot be renamed, so the server cannot move a protected path away and put its own there.
    const pinned = mode === "write" ? [] : ancestors(path).filter((each) => access.modeOf(each) === "write");
    for (const each of pinned) if (kindOf(each)) mounts.set(each, ["--bind", each, each]);
  }
  if (!access.isVisible("/tmp")) mounts.set("/tmp", ["--tmpfs", "/tmp"]);
  mounts.set(folder, ["--ro-bind", folder, folder]).set(temp, ["--tmpfs", temp]);
  // The library mounts a /proc of the sandbox's own over this one, which the kernel allows only beside a whole one.
  mounts.set("/proc", ["--bind", "/proc", "/proc"]).set("/dev", ["--dev", "/dev"]);
  const readOnly = [...new Set(empty)].filter((path) => path !== "/tmp");
  if (!access.rules.has("/")) readOnly.push("/");
  // Sorted, a folder comes before what is in it.
  const ordered = [...mounts.keys()].sort().flatMap((path) => mounts.get(path) ?? []);
  return [...ordered, ...readOnly.flatMap((path) => ["--remount-ro", path])];
}
