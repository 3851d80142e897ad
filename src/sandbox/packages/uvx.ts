import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { follow } from "../paths.ts";
import { findProgram, programPaths } from "../program.ts";
import type { Confined } from "../spec.ts";
import { type PackageRunner, splitOptions, textOf, urlsIn, withoutLogins } from "./runner.ts";

const TAKES_VALUE = new RegExp(
  "^(-[pwifcbPC]|--(from|with(-editable|-requirements)?|python(-preference|-platform)?|(default-)?index|" +
    "(extra-)?index-url|index-strategy|find-links|(build-)?constraints?|overrides?|prerelease|resolution|" +
    "exclude-newer|env-file|directory|project|config-file|cache-dir|color|link-mode|keyring-provider|" +
    "allow-insecure-host|(refresh|upgrade|reinstall)-package))$",
);
const PYPI = ["https://pypi.org", "https://files.pythonhosted.org"];
const REPLACES_PYPI =
  /(^|\s)(--default-index|--index-url|-i|index-url|UV_DEFAULT_INDEX|UV_INDEX_URL)[ =]|default *= *true/;

export function uvx(server: Confined): PackageRunner {
  const { command, args, cwd, env } = server;
  const { options, target } = splitOptions(args, TAKES_VALUE);
  const home = env.HOME ?? homedir();
  const files = [
    env.UV_CONFIG_FILE,
    join(env.XDG_CONFIG_HOME ?? join(home, ".config"), "uv/uv.toml"),
    "/etc/uv/uv.toml",
  ];
  const settings = files.map(textOf).find(Boolean) ?? "";
  const variables = Object.entries(env).filter(([name]) => /^UV_.*(INDEX|INDEX_URL|FIND_LINKS)$/.test(name));
  const sources = [settings.replace(/^\s*#.*/gm, ""), options.join(" "), ...variables.map((pair) => pair.join("="))];
  const urls = sources.flatMap(urlsIn);
  const usesPypi = !sources.some((text) => REPLACES_PYPI.test(text)) || urls.some((url) => url.includes("//pypi.org/"));

  const uv = join(dirname(follow(findProgram(command, server) ?? command).real), "uv");
  const pythons = env.UV_PYTHON_INSTALL_DIR ?? join(env.XDG_DATA_HOME ?? join(home, ".local/share"), "uv/python");
  const python = findProgram("python3", server) ? programPaths({ command: "python3", args: [], cwd, env }) : [];
  const from = options.some((option) => /^--from(=|$)/.test(option)) ? [] : ["--from", target ?? ""];
  return {
    fetchArgs: target ? [...options, ...from, "python", "-c", ""] : undefined,
    registries: [...urls, ...(usesPypi ? PYPI : [])],
    settings: { fetch: settings, run: withoutLogins(settings) },
    program: [uv, pythons, ...python],
    env: (cache, settingsFile) => ({
      UV_CACHE_DIR: join(cache, "uv"),
      UV_TOOL_DIR: join(cache, "tools"),
      UV_CONFIG_FILE: settingsFile,
      UV_PYTHON_DOWNLOADS: "never",
    }),
    offlineEnv: { UV_OFFLINE: "1" },
  };
}
