import type { Config } from "../../config/types.ts";
import { messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { Keyring } from "../keyring.ts";
import type { SharedStore } from "../shared-store.ts";
import { FileRecords } from "./files.ts";
import { RedisRecords } from "./redis.ts";
import { resealAll, type Storage } from "./sealed.ts";
import type { RecordStore } from "./store.ts";

type Secrets = Pick<Config, "auth" | "cluster">;

/** The records of one gateway or command, under the secrets of the config in force. It touches nothing until it is used. */
export class GatewayStorage implements Storage {
  readonly records: RecordStore;
  private readonly keyrings = new WeakMap<Secrets, Promise<Keyring>>();
  private readonly config: () => Secrets;
  private readonly stateDir: string;

  constructor(config: () => Secrets, stateDir: string, shared?: Pick<SharedStore, "redis" | "prefix">) {
    this.config = config;
    this.stateDir = stateDir;
    this.records = shared ? new RedisRecords(shared) : new FileRecords(stateDir);
  }

  readonly keyring = (): Promise<Keyring> =>
    this.keyrings.getOrInsertComputed(this.config(), (config) =>
      Keyring.of(config, this.stateDir).catch((error) => {
        this.keyrings.delete(config);
        throw error;
      }),
    );

  /** Removes what has expired, and moves the rest to the first secret. Resolves to whether that worked. */
  async maintain(signal: AbortSignal): Promise<boolean> {
    try {
      if (this.records instanceof FileRecords) await this.records.removeExpired(signal);
      const records = await resealAll(this, signal);
      if (records > 0) log.info("Every stored record is now sealed with the first secret.", { records });
      return true;
    } catch (error) {
      if (!signal.aborted) log.warn(`Stored records could not be checked. Keep any older secret: ${messageOf(error)}`);
      return false;
    }
  }
}
