// Which clients of a server may share an instance.
import { usesVariable } from "../../config/launch-variables.ts";
import { folderOf, type Project } from "../../config/project.ts";
import type { ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { Capabilities } from "../../protocol/capabilities.ts";
import type { Caller, ClientScope } from "../../protocol/client.ts";
import { isPersonal } from "../oauth/authorizers.ts";
import type { LinkState } from "../oauth/links/accounts.ts";
import { type LoginAccess, loginSharing } from "../oauth/sharing.ts";
import { hasInstanceFolders, type InstanceFolder } from "./instance-folder.ts";
import { callerHeadersOf, templateOf } from "./instance-launch.ts";

/** What sets an instance apart from the others of its server. */
export interface InstanceIdentity {
  readonly capabilities: Capabilities;
  readonly loginAccess: LoginAccess;
  /** The linked account that it uses, or would if that had not ended. */
  readonly link: LinkState | undefined;
  readonly storage: InstanceFolder | undefined;
  readonly project: Project;
  /** The first that it was made for. Any other that it serves has the same `${caller.…}` values. */
  readonly caller: Caller | undefined;
  /** The roots that it keeps, whatever the client says later. */
  readonly roots: Json | undefined;
}

/** An identity before its folder is chosen, which happens only for a new instance. */
export type WantedInstance = Omit<InstanceIdentity, "storage">;

/** Whether a client's instance of this server is its own, rather than its caller's. */
export function isPerSession({ isolation, roots }: ServerConfig, client: ClientScope): boolean {
  return isolation === "session" || (roots === "client" && client.capabilities.declared.roots !== undefined);
}

/** The caller's id and session, as far as they own the instance. */
export function instanceOwner(config: ServerConfig, client: ClientScope, { link }: WantedInstance): string[] {
  if (isPerSession(config, client)) return [client.caller.id, client.session];
  return config.isolation === "shared" && !link && !isPersonal(config) ? [] : [client.caller.id];
}

export function instanceKey(config: ServerConfig, owner: readonly string[], wanted: WantedInstance): string {
  const { capabilities, loginAccess, link, project, roots, caller } = wanted;
  const folder = usesVariable(templateOf(config), "project") && folderOf(project);
  const headers = caller && callerHeadersOf(config, caller);
  return JSON.stringify([capabilities.key, owner, loginAccess, link?.id, folder, roots?.text, headers]);
}

/** The settings that go into keys. When they change, no caller would find the running instances. */
export function keySettings(config: ServerConfig, access: LoginAccess): unknown[] {
  const { isolation, roots, launch } = config;
  const headers = launch.kind === "http" && launch.callerHeaders;
  return [access, loginSharing(config), isolation, roots, isPersonal(config), headers, hasInstanceFolders(config)];
}
