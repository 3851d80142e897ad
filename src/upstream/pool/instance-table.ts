import { isDeepStrictEqual } from "node:util";
import type { ServerConfig } from "../../config/types.ts";
import { type Capabilities, NO_CAPABILITIES } from "../../protocol/capabilities.ts";
import type { Caller, ClientScope } from "../../protocol/client.ts";
import { log } from "../../telemetry/log.ts";
import type { ServerInfo } from "../connection.ts";
import type { SharedKind } from "../lists/cached-lists.ts";
import type { List } from "../lists/listing.ts";
import type { LinkState } from "../oauth/links/accounts.ts";
import { bestLoginAccess, type LoginAccess, loginAccessOf } from "../oauth/sharing.ts";
import { loginCommand } from "../oauth/stored-login.ts";
import { capabilitiesFor } from "../questions.ts";
import type { PoolContext } from "./context.ts";
import { Instance, type InstanceOwner } from "./instance.ts";
import { folderFor } from "./instance-folder.ts";
import { instanceKey, instanceOwner, keySettings, type WantedInstance } from "./instance-identity.ts";
import { projectToExamine, sharesByRoots } from "./instance-launch.ts";
import { ListCaches } from "./list-caches.ts";

/** The key of the instance that is started before any caller is known. The first caller that it suits inherits it. */
const SPARE = "";

type Owner = InstanceOwner & { awaitPredecessors(stops: Promise<void>[]): void };

/** One server's instances and their cached lists. It finds or makes the instance for a client, and starts none. */
export class InstanceTable {
  readonly caches: ListCaches;
  /** That of the spare instance, whose health is then the health of the server for those who may use it. */
  bestAccess: LoginAccess;
  private readonly byKey = new Map<string, Instance>();
  private readonly server: Owner;
  private readonly context: PoolContext;

  constructor(server: Owner, context: PoolContext) {
    this.server = server;
    this.context = context;
    this.caches = new ListCaches(context.cacheDir, context.mode);
    this.bestAccess = this.bestAccessUnder(server.config);
  }

  get size(): number {
    return this.byKey.size;
  }

  /** Those that are up, starting, or being retried. */
  get running(): Instance[] {
    return [...this.values().filter(({ supervisor }) => supervisor.state !== "idle")];
  }

  values(): MapIterator<Instance> {
    return this.byKey.values();
  }

  instanceFor(client: ClientScope): Instance {
    const { config } = this.server;
    const capabilities = capabilitiesFor(config, client.capabilities);
    const link = this.context.accounts.linkOf(client.caller, config);
    const ownAccess = link?.status === "ended" ? "barred" : "own";
    const access = link ? ownAccess : loginAccessOf(config, client.caller);
    const wanted = this.wanted(capabilities, access, client.caller, link);
    const owner = instanceOwner(config, client, wanted);
    const key = instanceKey(config, owner, wanted);
    const instance =
      this.byKey.get(key) ?? (link ? undefined : this.adoptSpare(capabilities, access)) ?? this.create(wanted, client);
    instance.key = key;
    instance.callerId = owner[0] ?? "";
    this.byKey.set(key, instance);
    return instance;
  }

  spare(): Instance {
    const capabilities = capabilitiesFor(this.server.config, NO_CAPABILITIES);
    return this.byKey.getOrInsertComputed(SPARE, () => this.create(this.wanted(capabilities, this.bestAccess)));
  }

  delete(instance: Instance): void {
    if (this.byKey.get(instance.key) === instance) this.byKey.delete(instance.key);
  }

  /** Call it before the server takes on `config`. True if no caller would find the present instances under it. */
  configure(config: ServerConfig): boolean {
    const before = keySettings(this.server.config, this.bestAccess);
    this.bestAccess = this.bestAccessUnder(config);
    return !isDeepStrictEqual(keySettings(config, this.bestAccess), before);
  }

  /** The result of any earlier handshake with this access, for a client whose instance has had none. */
  infoFor(access: LoginAccess): ServerInfo | undefined {
    return this.caches.values().find((cached) => cached.info && cached.loginAccess === access)?.info;
  }

  /** The distinct lists that the instances have, or had before they were dropped. */
  knownLists(kind: SharedKind): List[] {
    const lists = [
      ...this.caches.values().map((cached) => cached.lists[kind]),
      ...this.values().map((instance) => instance.lists.list(kind)),
    ];
    return [...new Map(lists.flatMap((list) => (list ? [[list.id, list]] : []))).values()];
  }

  private bestAccessUnder(config: ServerConfig): LoginAccess {
    const { auth, mode } = this.context;
    const access = mode === "serve" ? bestLoginAccess(config, auth) : "full";
    if (access === "barred" && auth !== "none" && !auth.oidc?.clientId) {
      const remedy = `Run "${loginCommand(config.name, "WHO")}" for each, or name those who may use your login in oauth.sharedWith.`;
      log.warn(`Only callers with a linked account can use this server. ${remedy}`, { server: config.name });
    }
    return access;
  }

  private adoptSpare(capabilities: Capabilities, access: LoginAccess): Instance | undefined {
    if (access !== this.bestAccess) return undefined;
    const spare = this.byKey.get(SPARE);
    this.byKey.delete(SPARE);
    // A process cannot move to its caller's folder.
    if (!spare || (spare.capabilities.key === capabilities.key && spare.storage?.owner !== "spare")) return spare;
    this.server.awaitPredecessors([this.server.drop(spare)]);
    return undefined;
  }

  private wanted(
    capabilities: Capabilities,
    loginAccess: LoginAccess,
    caller?: Caller,
    link?: LinkState,
  ): WantedInstance {
    const { config } = this.server;
    const { window, mode } = this.context;
    const project = mode === "command" ? projectToExamine(config, window.project) : window.project;
    const roots = sharesByRoots(config) ? window.roots : undefined;
    return { capabilities, loginAccess, caller, link, project, roots };
  }

  private create(wanted: WantedInstance, client?: ClientScope): Instance {
    const { config } = this.server;
    const identity = { ...wanted, storage: folderFor(this.context.stateDir, config, client) };
    return new Instance(this.server, identity, this.caches.for(config, identity));
  }
}
