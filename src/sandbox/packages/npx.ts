import { homedir } from "node:os";
import { basename, join } from "node:path";
import { ancestors, follow, isWithin, kindOf } from "../paths.ts";
import { findProgram } from "../program.ts";
import type { Confined } from "../spec.ts";
import { type PackageRunner, splitOptions, textOf, urlsIn, withoutLogins } from "./runner.ts";

const TAKES_VALUE = /^(-p|--(package|registry|loglevel|cache|userconfig|prefix|node-options|before|@.+:registry))$/;
const PUBLIC_REGISTRY = "https://registry.npmjs.org/";
const REGISTRY = /^(@[^:]+:)?registry\s*=/;
const SETTING = /^(ca|ca\[\]|cafile|strict-ssl|ignore-scripts|before|min-release-age)\s*=/;

/** The server may be able to make links in its project. */
const keepsName = (path: string): boolean => basename(follow(path).real) === basename(path);

export function npx(server: Confined): PackageRunner {
  const { args, cwd, env, write } = server;
  const { options, target } = splitOptions(args, TAKES_VALUE);
  const variable = (name: string): string | undefined =>
    Object.entries(env).find(([key]) => key.toLowerCase() === `npm_config_${name}`)?.[1];
  const node = follow(findProgram("node", server) ?? process.execPath).real;
  // A server that can write the project's file could choose its own registry.
  const isWritable = write.some((folder) => isWithin(follow(cwd).real, follow(folder).real));
  const files = [
    variable("globalconfig") ?? join(node, "../../etc/npmrc"),
    variable("userconfig") ?? join(env.HOME ?? homedir(), ".npmrc"),
    isWritable ? undefined : join(cwd, ".npmrc"),
  ];
  const lines = files
    .flatMap((file) => textOf(file).split("\n"))
    .map((line) => line.trim().replace(/\$\{(\w+)\??\}/g, (_, name: string) => env[name] ?? ""));
  const chosen = urlsIn(options.join(" ").match(/--registry[= ]\S+/)?.[0] ?? variable("registry") ?? "");
  const configured = [`registry=${PUBLIC_REGISTRY}`, ...lines.filter((line) => REGISTRY.test(line))];
  if (chosen[0]) configured.push(`registry=${chosen[0]}`);
  // The last line for each scope wins.
  const registries = [...new Map(configured.map((line) => [line.split(/\s*=/)[0], line])).values()];
  const settings = [...registries, ...lines.filter((line) => SETTING.test(line))].join("\n");
  const urls = urlsIn(registries.join("\n"));
  // Install scripts can read a login, and the public registry's would let them publish.
  const hosts = urls.filter((url) => !url.startsWith(PUBLIC_REGISTRY.slice(0, -1))).map((url) => new URL(url).host);
  const logins = lines.filter((line) => hosts.some((host) => line.startsWith(`//${host}/`)));

  const namesPackage = options.some((option) => /^(-p|--package)(=|$)/.test(option));
  const modules = ancestors(join(cwd, "node_modules")).map((folder) => join(folder, "node_modules"));
  const local = modules.find((folder) => target && [".bin", "."].some((part) => kindOf(join(folder, part, target))));
  const packages = namesPackage ? [] : [`--package=${target}`];
  return {
    fetchArgs: target && (namesPackage || !local) ? [...options, ...packages, "--call", "exit 0"] : undefined,
    registries: urls,
    settings: { fetch: [settings, ...logins].join("\n"), run: withoutLogins(settings) },
    program: [
      ...(local ? [local, join(local, "../package.json")].filter(keepsName) : []),
      ...(/^cafile\s*=\s*(.+)/m.exec(settings)?.slice(1) ?? []),
    ],
    env: (cache, settingsFile) => ({
      npm_config_cache: cache,
      npm_config_userconfig: settingsFile,
      npm_config_yes: "true",
      npm_config_audit: "false",
      npm_config_update_notifier: "false",
    }),
    offlineEnv: { npm_config_offline: "true" },
  };
}
