// The part of a config that restricts calls, in the form in which one replica hands it to another. It holds no credential.
import type { Config, ProfileConfig, ServerConfig } from "../config/types.ts";
import type { Feature } from "../gateway/feature.ts";
import type { Snapshot } from "../gateway/snapshot.ts";
import { sharedWith } from "../upstream/oauth/sharing.ts";

const SERVER_SETTINGS = [
  "allowTools",
  "denyTools",
  "readOnly",
  "allowPrompts",
  "denyPrompts",
  "allowResources",
  "denyResources",
] as const;
type ServerRestrictions = Pick<ServerConfig, (typeof SERVER_SETTINGS)[number]>;

/** For a server that the other replica does not have. */
const NOTHING: Partial<ServerRestrictions> = { allowTools: [], allowPrompts: [], allowResources: [] };

export interface Restrictions {
  policy: Pick<Config["policy"], "default" | "rules" | "marks">;
  servers: (ServerRestrictions & { name: string; sharedWith: string[] })[];
  profiles: [string, ProfileConfig][];
  /** By the name of each feature's `shared`. */
  features: Record<string, unknown>;
  /** Each key's groups, by its caller's id. */
  groups: [string, string[]][];
  /** Equal where tokens are read for their groups in the same way. */
  groupsFrom: string;
}

/** As JSON. It is the same text for the same restrictions, wherever they stand in the file. */
export function restrictionsText(snapshot: Snapshot, features: readonly Feature[]): string {
  const { config } = snapshot;
  const { policy, auth } = config;
  const shared = features.flatMap((feature) =>
    feature.shared ? [[feature.shared.name, feature.shared.of(config, snapshot.of(feature))]] : [],
  );
  const restrictions: Restrictions = {
    policy: { default: policy.default, rules: policy.rules, marks: policy.marks },
    servers: config.servers.map((server) => ({
      name: server.name,
      sharedWith: sharedWith(server),
      ...restrictionsOn(server),
    })),
    profiles: [...config.profiles],
    features: Object.fromEntries(shared),
    groups: auth === "none" ? [] : (auth.keys ?? []).map(({ name, groups }) => [`key:${name}`, groups]),
    groupsFrom: groupsFrom(config),
  };
  return JSON.stringify(restrictions, (key, value) => (key === "position" ? undefined : value));
}

/** This replica's servers under another's restrictions, with those of each of these features. */
export function configUnder(own: Snapshot, theirs: Restrictions, features: readonly Feature[]): Config {
  const core: Config = {
    ...own.config,
    policy: { ...own.config.policy, ...theirs.policy },
    servers: own.config.servers.map((server) => {
      const found = theirs.servers.find(({ name }) => name === server.name);
      return { ...server, ...(found ? restrictionsOn(found) : NOTHING) };
    }),
    profiles: new Map(theirs.profiles),
  };
  return features.reduce(
    (config, feature) => feature.shared?.apply(config, theirs.features[feature.shared.name], own.of(feature)) ?? config,
    core,
  );
}

export function groupsFrom({ auth }: Config): string {
  const oidc = auth === "none" ? undefined : auth.oidc;
  return JSON.stringify([oidc?.groupsClaim, oidc?.missingGroups, ...(oidc?.claimReaders ? [oidc.claimReaders] : [])]);
}

/** Every setting is present, so that an unset one replaces this replica's own. */
function restrictionsOn(server: ServerRestrictions): ServerRestrictions {
  return Object.fromEntries(SERVER_SETTINGS.map((key) => [key, server[key]])) as ServerRestrictions;
}
