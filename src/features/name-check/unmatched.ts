// Patterns that name nothing. A typo in an allow list shows at once; one in a restriction would never show.
import { nearest } from "../../config/nearest.ts";
import { namePatterns } from "../../config/targets.ts";
import type { Config } from "../../config/types.ts";
import { SETTINGS } from "../../policy/allowlists.ts";
import { PRIMITIVES, type Primitive } from "../../protocol/lists.ts";
import { type Listed, matchesAny, namesIn } from "./matching.ts";
import { type Scope, scopesOf } from "./scopes.ts";

export interface Unmatched {
  server?: string;
  message: string;
  fix: string;
  /**
   * `certain`: a restriction on one tool or prompt of one server, which has none of that name. `likely`: a wildcard or
   * a default, which may rightly match nothing, that is close to a name. Otherwise, absent.
   */
  mistake: "certain" | "likely" | undefined;
  /** Whether it denies tools or prompts. A server may serve resources that it does not list. */
  denies: boolean;
}

interface Pattern {
  primitive: Primitive;
  /** The part that names a tool, prompt or resource. */
  name: string;
  effect: Scope["effect"];
  /** The servers that it concerns. */
  among: readonly Listed[];
  /** Whether it is written for one server. */
  ofOneServer: boolean;
}

/** `servers` has an entry for each server of the config. A pattern that concerns an unknown list is not judged. */
export function* unmatchedPatterns(config: Config, servers: readonly Listed[]): Generator<Unmatched> {
  for (const listed of servers) yield* inOwnLists(listed, config.defaultDenyTools.length);
  for (const name of config.defaultDenyTools) {
    const pattern = { primitive: "tools", name, effect: "deny", among: servers, ofOneServer: false } as const;
    if (matchesNothing(pattern))
      yield described(pattern, `defaults.denyTools: "${name}" matches nothing on any server.`);
  }
  for (const [title, scope] of scopesOf(config)) yield* inScope(title, scope, servers);
}

function* inOwnLists(listed: Listed, inherited: number): Generator<Unmatched> {
  const { server, inventory } = listed;
  for (const primitive of PRIMITIVES) {
    const [allow, deny] = SETTINGS[primitive];
    const isTools = primitive === "tools";
    const settings = [
      [deny, "deny", server[deny].slice(isTools ? inherited : 0)],
      [allow, "allow", server[allow] ?? []],
      ["tools", undefined, isTools ? [...server.tools.keys()] : []],
    ] as const;
    for (const [setting, effect, names] of inventory?.[primitive] ? settings : []) {
      for (const name of names) {
        const pattern = { primitive, name, effect, among: [listed], ofOneServer: true };
        // A key of `tools` is a name, in which `*` is no wildcard.
        if (effect ? !matchesNothing(pattern) : namesIn(inventory, primitive).includes(name)) continue;
        const message = `servers.${server.name}.${setting}: "${name}" matches nothing that the server lists.`;
        yield { server: server.name, ...described(pattern, message) };
      }
    }
  }
}

function* inScope(title: string, scope: Scope, servers: readonly Listed[]): Generator<Unmatched> {
  for (const primitive of PRIMITIVES) {
    for (const target of scope[primitive] ?? []) {
      const ofOneServer = !/^[^/]*\*/.test(target);
      const patterns = servers.flatMap((listed) =>
        namePatterns([target], listed.server.name).map(
          (name): Pattern => ({ primitive, name, effect: scope.effect, among: [listed], ofOneServer }),
        ),
      );
      // The config has checked that a server of this name exists, so it is disabled.
      if (target === "*" || (patterns.length === 0 && ofOneServer) || !patterns.every(matchesNothing)) continue;
      const namesOther = (each: Pattern): boolean =>
        each.name.includes(":") || PRIMITIVES.some((other) => !matchesNothing({ ...each, primitive: other }));
      if (scope.anyKind && patterns.some(namesOther)) continue;
      const among = patterns.flatMap((each) => each.among);
      const pattern = { primitive, name: patterns[0]?.name ?? target, effect: scope.effect, among, ofOneServer };
      yield described(pattern, `${title}: "${target}" matches no ${primitive} that are listed.`);
    }
  }
}

/** A bare `*` cannot be a typo. */
function matchesNothing({ primitive, name, effect, among }: Pattern): boolean {
  const misses = ({ inventory }: Listed): boolean =>
    inventory?.[primitive] !== undefined && !matchesAny(inventory, primitive, name, effect === "allow");
  return name !== "*" && among.every(misses);
}

function described(pattern: Pattern, message: string): Unmatched {
  const { primitive, name, effect, ofOneServer } = pattern;
  const meant = nameMeant(pattern);
  const restricts = primitive !== "resources" && effect !== undefined && effect !== "allow";
  const isExact = ofOneServer && !name.includes("*");
  return {
    message,
    fix: meant ? `Did you mean "${meant}"?` : "Correct it, or remove it.",
    mistake: restricts && isExact ? "certain" : restricts && meant ? "likely" : undefined,
    denies: restricts && effect === "deny",
  };
}

/** The server's own name, also where the pattern gives the one that clients see. */
function nameMeant({ primitive, name, among }: Pattern): string | undefined {
  const ownNames = new Map<string, string>();
  for (const { server, inventory } of among) {
    for (const own of namesIn(inventory, primitive)) {
      const shown = (primitive === "tools" && server.tools.get(own)?.name) || own;
      for (const each of [own, shown, server.prefix + shown]) ownNames.getOrInsert(each, own);
    }
  }
  const [match] = nearest(name.replaceAll("*", ""), ownNames.keys());
  return match && ownNames.get(match);
}
