// The changes that commands make to a config's servers. Each is read back, and must have changed nothing else.
import { isDeepStrictEqual } from "node:util";
import { ConfigError, UsageError } from "../../config/error.ts";
import { nearest } from "../../config/nearest.ts";
import { flag } from "../../config/schema/values.ts";
import { label, type Path, SERVER_LISTS, type Setting } from "../../config/setting.ts";
import { type Entry, without } from "../clients/dialects.ts";
import { dataOf, settingOf } from "../clients/formats.ts";
import { belongsTo } from "../clients/gateway-file.ts";
import { nameFor } from "../clients/placement.ts";
import type { ConfigText, WrittenServer } from "./config-text.ts";

/** A project's server whose name is taken elsewhere keeps it as its prefix, as in `init`. */
export function freeName(config: ConfigText, name: string, project?: string): { key: string; prefix?: string } {
  const namesake = config.server(name);
  if (namesake && project && !belongsTo(namesake.entry, project)) {
    const free = nameFor(new Map(config.servers.map(({ name, entry }) => [name, entry])), { name, project }, name);
    if (free.prefix) return free;
  }
  refuseTakenName(config, name);
  return { key: name };
}

function refuseTakenName(config: ConfigText, name: string): void {
  if (config.server(name))
    throw new UsageError(`${config.source.path} has a server named ${name}. Choose another name, or remove it first.`);
}

export function withServer(config: ConfigText, name: string, entry: Entry): ConfigText {
  refuseTakenName(config, name);
  const list =
    config.servers.at(-1)?.list ??
    [...SERVER_LISTS].find((key) => key in config.data) ??
    (config.source.isJson ? "mcpServers" : "servers");
  const expected = [...config.servers, { name, list, entry: dataOf(settingOf(entry)) as Entry }];
  return verified(config, expected, () => config.set([list], name, entry));
}

export function withoutServer(config: ConfigText, name: string): ConfigText {
  const server = existing(config, name);
  const { source, root } = config;
  // The loader finds these too, but only once every variable outside the servers is set.
  const uses = [...(root.value instanceof Map ? root.value : [])]
    .filter(([key]) => ["policy", "profiles", "alwaysList"].includes(key))
    .flatMap(([key, setting]) => mentions(setting, [key], `${name}/`));
  const advice = `Take it out there first, or run \`manifold disable ${name}\`.`;
  for (const { offset, path } of uses) source.report(offset, `${label(path)} names ${name}. ${advice}`);
  if (source.hasProblems) throw source.error();
  const others = config.servers.filter((each) => each !== server);
  return verified(config, others, () => config.remove([server.list], name, { inherited: true }));
}

export function withDisabled(config: ConfigText, name: string, disabled: boolean): ConfigText {
  const target = existing(config, name);
  const wanted = (server: WrittenServer): boolean | undefined => (server === target ? disabled : isDisabled(server));
  const edit = (): ConfigText => {
    let edited = config;
    // A server that is an alias of the target, or merges it, follows it, and is then set back.
    for (const server of [target, ...config.servers]) {
      const want = wanted(server);
      if (want !== undefined && isDisabled(edited.server(server.name)) !== want)
        edited = switched(edited, existing(edited, server.name), want);
    }
    return edited;
  };
  const expected = config.servers.map((server) => ({ ...server, state: wanted(server) }));
  return verified(config, expected, edit);
}

function switched(config: ConfigText, { list, name, entry }: WrittenServer, disabled: boolean): ConfigText {
  const path = [list, name];
  // Some clients say it the other way round.
  if ("enabled" in entry) {
    const edited = config.set(path, "enabled", !disabled);
    return "disabled" in entry ? edited.set(path, "disabled", disabled) : edited;
  }
  const edited = disabled ? config : config.remove(path, "disabled");
  return isDisabled(edited.server(name)) === disabled ? edited : edited.set(path, "disabled", disabled);
}

/** Undefined if a variable decides. */
function isDisabled(server: WrittenServer | undefined): boolean | undefined {
  const { enabled, disabled = "false" } = server?.entry ?? {};
  return enabled === "false" || flag.safeParse(disabled).data;
}

function existing(config: ConfigText, name: string): WrittenServer {
  const server = config.server(name);
  if (server) return server;
  const names = config.servers.map((each) => each.name);
  const [match] = nearest(name, names);
  const hint = match ? `Did you mean "${match}"?` : `It has ${names.join(", ") || "none"}.`;
  throw new UsageError(`${config.source.path} has no server named ${name}. ${hint}`);
}

function mentions({ value, offset }: Setting, path: Path, start: string): { offset: number; path: Path }[] {
  if (typeof value === "string")
    return value.startsWith(start) && path.at(-1) !== "description" ? [{ offset, path }] : [];
  const children: [PropertyKey, Setting][] = [...(value?.entries() ?? [])];
  return children.flatMap(([key, child]) => (key === "args" ? [] : mentions(child, [...path, key], start)));
}

function verified(
  before: ConfigText,
  expected: (WrittenServer & { state?: boolean | undefined })[],
  edit: () => ConfigText,
): ConfigText {
  const meaning = ({ data }: ConfigText, servers: typeof expected): unknown => [
    Object.entries(data).filter(([key]) => !SERVER_LISTS.has(key) && !key.startsWith("x-")),
    new Map(
      servers.map((server) => [
        server.name,
        [without(server.entry, ["disabled", "enabled"]), server.state ?? isDisabled(server)],
      ]),
    ),
  ];
  try {
    const after = edit();
    if (isDeepStrictEqual(meaning(after, after.servers), meaning(before, expected))) return after;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
  }
  throw ConfigError.about(before.source.path, "is laid out in a way that this command cannot keep. Edit it by hand.");
}
