import type { Caller, Client, ClientScope } from "../protocol/client.ts";
import { GatewayError } from "../protocol/errors.ts";
import { listChanged, PRIMITIVES } from "../protocol/lists.ts";
import { isPerSession } from "../upstream/pool/instance-identity.ts";
import type { Pool } from "../upstream/pool/pool.ts";
import { Tally } from "../util/tally.ts";
import type { Hooks } from "./hooks.ts";
import type { Snapshot } from "./snapshot.ts";
import { View } from "./view.ts";

/** Gives each client its view. Clients with equal scopes share one, which keeps an idle session small. */
export class Views {
  /**
   * Each caller's count of listen streams and shared views. They need no session, so `limits.sessions` does not
   * cap them.
   */
  private readonly listeners = new Tally();
  private readonly sharedViews = new Tally();
  private readonly byKey = new Map<string, View>();
  private readonly members = new Map<Client, View>();
  private snapshot!: Snapshot;
  private hooks: readonly Hooks[] = [];
  private readonly pool: Pool;

  constructor(pool: Pool) {
    this.pool = pool;
    pool.accounts.onChange = (who) => this.relink(who);
  }

  get clients(): Iterable<Client> {
    return this.members.keys();
  }

  of(client: Client): View {
    const view = this.members.get(client) ?? this.find(client);
    view.used = true;
    return view;
  }

  /** The view of a client that may only be passing through this replica. */
  onDemandViewOf(scope: ClientScope): View {
    const view = this.find(scope, true);
    view.used = true;
    return view;
  }

  /** A view that only judges. Nothing keeps it, and it counts against no limit. */
  preview(scope: ClientScope): View {
    return new View(scope).preview(this.snapshot, this.pool, this.hooks);
  }

  /** From now on the client is told of changes. */
  join(client: Client): void {
    const view = this.of(client);
    if (client.isListenStream) this.take(this.listeners, client, "listenStreams");
    view.clients.add(client);
    this.members.set(client, view);
    // A client may do nothing but listen, and a server that is not running announces nothing.
    for (const instance of view.loading ? [] : view.instances.values()) {
      const { config } = instance.server;
      if (config.start === "eager" && !isPerSession(config, client) && instance.lists.announcesChanges)
        instance.startAhead();
    }
  }

  leave(client: Client): void {
    const view = this.members.get(client);
    if (this.members.delete(client) && client.isListenStream) this.listeners.add(client.caller.id, -1);
    if (!view?.clients.delete(client) || !view.scope.session || view.clients.size > 0) return;
    this.drop(view);
    for (const instance of view.instances.values()) {
      if (isPerSession(instance.server.config, view.scope)) void instance.server.drop(instance);
    }
  }

  /** Moves a session to the view of its caller's new groups or claims. It keeps the instances that both views have. */
  callerChanged(client: Client): void {
    const before = this.members.get(client);
    this.members.delete(client);
    before?.clients.delete(client);
    try {
      this.join(client);
    } finally {
      // A view with open calls must go on following reloads, so it is left to the sweep.
      if (before?.scope.session && before.clients.size === 0 && before.openCalls === 0) {
        this.drop(before);
        for (const instance of before.instances.values()) {
          if (isPerSession(instance.server.config, before.scope)) instance.dropIfUnseen();
        }
      }
    }
  }

  configure(snapshot: Snapshot, hooks: readonly Hooks[]): void {
    this.hooks = hooks;
    this.snapshot = snapshot;
    for (const view of this.byKey.values()) view.adopt(this.snapshot, this.pool, this.hooks);
    // The new config may give sessions instances of their own, which a shared view cannot have.
    for (const [client, before] of this.members) {
      if (before.scope.session || !this.scopeOf(client).session) continue;
      this.leave(client);
      this.join(client);
      for (const primitive of PRIMITIVES) client.notify(listChanged(primitive));
    }
  }

  /** The window's project has become known, or has changed. What ran for the old one stops, once its calls have ended. */
  follow(): void {
    if (!this.snapshot.readsProject) return;
    for (const view of this.byKey.values()) view.adopt(this.snapshot, this.pool, this.hooks);
    this.pool.dropUnseen();
  }

  /** Forgets these callers' views, and ends their own instances at once, whatever is open on them. */
  shutOut(isBlocked: (caller: Caller) => boolean): void {
    for (const view of this.byKey.values()) {
      if (!isBlocked(view.caller)) continue;
      for (const client of view.clients) this.leave(client);
      this.drop(view);
      for (const instance of view.instances.values()) if (instance.callerId) void instance.end();
    }
  }

  /** Forgets the views that nobody is connected to, needs, or has used since the last sweep, and that run nothing. */
  sweep(): void {
    for (const view of this.byKey.values()) {
      const own = [...view.instances.values()].filter(({ viewers }) => viewers.size === 1);
      const running = own.some(({ supervisor }) => supervisor.state !== "idle");
      if (!view.used && view.clients.size === 0 && !view.needed && !running) this.drop(view);
      view.used = false;
    }
    const callers = [...this.byKey.values(), ...this.pool.linked].map(({ caller }) => caller?.id);
    this.pool.accounts.forgetAllBut(new Set(callers));
  }

  /** Takes up a change to one caller's linked accounts or, with no caller, that a server wants one. */
  private relink(who: string | undefined): void {
    const views = [...this.byKey.values().filter(({ caller }) => !who || caller.id === who)];
    const before = new Set(views.flatMap(({ instances }) => [...instances.values()]));
    for (const view of views) view.adopt(this.snapshot, this.pool, this.hooks);
    for (const instance of this.pool.linked) {
      const { caller, server, link } = instance;
      if (!caller || caller.id !== who) continue;
      const now = this.pool.accounts.linkOf(caller, server.config);
      if (!now) void instance.end();
      else if (now.id !== link?.id || now.status === "ended") before.add(instance);
    }
    for (const instance of before) instance.dropIfUnseen();
    for (const { reloaded } of this.hooks) reloaded?.();
  }

  private find(client: ClientScope, onDemand = false): View {
    const scope = this.scopeOf(client);
    const key = keyOf(scope);
    let view = this.byKey.get(key);
    if (!view) {
      if (!scope.session) this.take(this.sharedViews, client, "capabilitySets");
      view = new View(scope, onDemand);
      view.adopt(this.snapshot, this.pool, this.hooks);
      this.byKey.set(key, view);
    }
    return view;
  }

  private scopeOf(client: ClientScope): ClientScope {
    const { caller, capabilities, session, profile } = client;
    const apart = session !== "" && this.pool.servers.some(({ config }) => isPerSession(config, client));
    return { caller, capabilities, profile, session: apart ? session : "" };
  }

  private take(tally: Tally, { caller }: ClientScope, limit: "listenStreams" | "capabilitySets"): void {
    const most = this.snapshot.config.limits[limit];
    if (tally.of(caller.id) >= most) {
      throw new GatewayError("over_limit", `This caller already has limits.${limit} (${most}). Try again later.`);
    }
    tally.add(caller.id, 1);
  }

  private drop(view: View): void {
    if (this.byKey.delete(keyOf(view.scope)) && !view.scope.session) this.sharedViews.add(view.caller.id, -1);
    view.detach();
  }
}

function keyOf({ caller, capabilities, session, profile = "" }: ClientScope): string {
  return `${session}\n${profile}\n${capabilities.key}\n${JSON.stringify(caller)}`;
}
