// Where oidc-provider keeps its models: in sealed records, which outlast a restart and which replicas share.
import { randomBytes } from "node:crypto";
import { type Adapter, type AdapterPayload, errors } from "oidc-provider";
import { SealedRecords, type Storage } from "../../../state/records/sealed.ts";
import { BoundedRecords } from "./bounded-records.ts";
import { after, SECONDS } from "./lifetimes.ts";

const MAX_UNUSED_CLIENTS = 4096;
const MAX_CLIENTS = 262_144;
const MAX_OPEN_SIGN_INS = 4096;

type Records = Pick<BoundedRecords<AdapterPayload>, "get" | "set" | "delete">;

const nothing = async (): Promise<undefined> => undefined;
/** Tokens need no revoking by grant, since each use of one looks its grant up. */
const STORES_NOTHING: Adapter = {
  upsert: nothing,
  find: nothing,
  findByUid: nothing,
  findByUserCode: nothing,
  consume: nothing,
  destroy: nothing,
  revokeByGrantId: nothing,
};

/** It names its grant, so that one record for each grant can tell every earlier token of it from an unknown one. */
export function newRefreshToken(grantId: string): string {
  return `${grantId}.${randomBytes(32).toString("base64url")}`;
}

export class SignInStore {
  private readonly unusedClients: Records;
  private readonly clients: Records;
  private readonly storage: Storage;
  /** Takes the id of an access token or of a grant. */
  private readonly onRevoked: (id: string) => void;

  constructor(storage: Storage, onRevoked: (id: string) => void) {
    this.storage = storage;
    this.onRevoked = onRevoked;
    this.unusedClients = new BoundedRecords(storage, "sign-in-unused-clients", MAX_UNUSED_CLIENTS);
    this.clients = new BoundedRecords(storage, "sign-in-clients", MAX_CLIENTS);
  }

  /** Moves a client that somebody has signed in with to where strangers' registrations cannot displace it. */
  async keepClient(id: string): Promise<void> {
    const client = await this.findClient(id);
    if (!client) return;
    await this.clients.set(id, client, after(SECONDS.client));
    await this.unusedClients.delete(id);
  }

  adapter(model: string): Adapter {
    const kind = `sign-in${model.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const records = new SealedRecords<AdapterPayload>(this.storage, kind);
    switch (model) {
      // Without a session, every authorization asks for consent and goes to the provider.
      case "Session":
        return STORES_NOTHING;
      case "Client":
        return { ...adapterOn(this.unusedClients), find: (id) => this.findClient(id) };
      case "Interaction":
      case "ReplayDetection":
        return adapterOn(new BoundedRecords(this.storage, kind, MAX_OPEN_SIGN_INS));
      case "AuthorizationCode":
        return { ...adapterOn(records), consume: (id) => this.consume(records, id, id) };
      case "RefreshToken":
        return this.refreshTokens(records);
      default:
        return { ...adapterOn(records), destroy: (id) => records.delete(id).then(() => this.onRevoked(id)) };
    }
  }

  private async findClient(id: string): Promise<AdapterPayload | undefined> {
    // In the order that cannot miss a client while it is moved.
    return (await this.unusedClients.get(id)) ?? this.clients.get(id);
  }

  private refreshTokens(records: SealedRecords<AdapterPayload>): Adapter {
    const grantOf = (token: string): string => token.replace(/\..*/s, "");
    return {
      ...STORES_NOTHING,
      upsert: (id, payload, seconds) => adapterOn(records).upsert(grantOf(id), payload, seconds),
      async find(id) {
        const latest = await records.get(grantOf(id));
        return latest && (latest.jti === id ? latest : { ...latest, jti: id, consumed: true });
      },
      consume: (id) => this.consume(records, grantOf(id), id),
      revokeByGrantId: (grantId) => records.delete(grantId),
    };
  }

  /** The library checks and then consumes, so of two requests at once both would pass. */
  private async consume(records: SealedRecords<AdapterPayload>, key: string, id: string): Promise<void> {
    const isUnused = (stored?: AdapterPayload): boolean => stored?.jti === id && !stored.consumed;
    const before = await records.update(key, (stored) =>
      isUnused(stored) ? { ...stored, consumed: true } : undefined,
    );
    if (isUnused(before)) return;
    if (before?.grantId) await this.adapter("Grant").destroy(before.grantId);
    throw new errors.InvalidGrant("already used");
  }
}

function adapterOn(records: Records): Adapter {
  return {
    ...STORES_NOTHING,
    // Only a client comes without a lifetime.
    upsert: (id, payload, seconds = SECONDS.unusedClient) => records.set(id, payload, after(seconds)),
    find: (id) => records.get(id),
    destroy: (id) => records.delete(id),
  };
}
