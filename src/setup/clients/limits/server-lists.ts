// The allow and deny lists of Claude Code and VS Code, whose items name a server, a command or a URL.
import { isDeepStrictEqual } from "node:util";
import { glob } from "../../../config/patterns.ts";
import { Source } from "../../../config/source.ts";
import { expand } from "../../../config/variables.ts";
import { type Entry, listOf, valueAt } from "../dialects.ts";
import { itemsAt, type Limit, type LimitQuery, type Settings } from "./limit.ts";

interface ServerLists {
  allow: string;
  deny: string;
  /** Whether an allowed name is not enough, once the list has an item for the server's kind. */
  launchFirst: boolean;
}

export function limitOfLists(
  { server, entry }: LimitQuery,
  files: Settings[],
  { allow, deny, launchFirst }: ServerLists,
): Pick<Limit, "disabled" | "forbidden"> {
  const matches = ({ serverName, serverCommand, serverUrl }: Entry): boolean => {
    if (serverCommand) return isDeepStrictEqual(filled(listOf(serverCommand)), filled(commandOf(entry)));
    return serverUrl ? Boolean(entry.url) && matchesUrl(String(serverUrl), String(entry.url)) : serverName === server;
  };
  const forbidden = files.some(({ data }) => itemsAt(data, deny).some(matches));
  const lists = files.filter(({ data }) => Array.isArray(valueAt(data, [allow])));
  const allowed = lists.flatMap(({ data }) => itemsAt(data, allow));
  const byLaunch = launchFirst ? allowed.filter((item) => item[entry.url ? "serverUrl" : "serverCommand"]) : [];
  return {
    forbidden,
    disabled: forbidden || (lists.length > 0 && !(byLaunch.length ? byLaunch : allowed).some(matches)),
  };
}

const commandOf = ({ command, args }: Entry): string[] => (command ? [String(command), ...listOf(args)] : []);

/** Clients compare what they would run. A text whose variables are not set is compared as it is written. */
function filled(texts: string[]): string[] {
  return texts.map((text) => expand(new Source("", "list.json", process.env), text, 0, undefined)?.text ?? text);
}

/** The origin and the path are matched apart, so that a `*` in the host never reaches into the path. */
function matchesUrl(pattern: string, url: string): boolean {
  const [wanted = [], given = []] = filled([pattern, url]).map((text) => {
    const [, origin = "", path] = /^((?:[^/]*\/\/)?[^/?]*)(.*)$/s.exec(text.toLowerCase()) ?? [];
    return [origin.replace(/\.(?=(:\d+)?$)/, ""), path];
  });
  return glob(wanted[0] ?? "")(given[0] ?? "") && glob(wanted[1] || "*")(given[1] || "/");
}
