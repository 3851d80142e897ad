import { randomUUID } from "node:crypto";
import { messageOf } from "../../protocol/errors.ts";
import { type Keychain, sessionBus, systemKeychain } from "../../secrets/keychain.ts";
import { readSecretRecords, type SecretRecords, secretRecordsText, secretsPath } from "../../secrets/keychain-file.ts";
import { withFileLock, writeStateFile } from "../../state/files.ts";

export interface Stored {
  store: "keychain" | "file";
  /** Why the keychain did not take it. */
  reason?: string;
}

/** Changes the secrets that `${secret:NAME}` reads. */
export class SecretStore {
  readonly path: string;
  readonly #keychain: Keychain;

  constructor(path = secretsPath(), keychain = systemKeychain) {
    this.path = path;
    this.#keychain = keychain;
  }

  list(): { name: string; store: Stored["store"] }[] {
    return [...readSecretRecords(this.path)].map(([name, record]) => ({
      name,
      store: "value" in record ? "file" : "keychain",
    }));
  }

  async set(name: string, value: string, { file = false } = {}): Promise<Stored> {
    // A new account for each value changes the file that gateways watch, and keeps two state folders apart.
    const account = `${name} ${randomUUID().slice(0, 8)}`;
    let stored: Stored = { store: file ? "file" : "keychain" };
    try {
      if (!file) this.#keychain(account).setPassword(value);
    } catch (error) {
      stored = { store: "file", reason: messageOf(error) };
    }
    const earlier = await this.#change(name, (records) =>
      records.set(name, stored.store === "file" ? { value } : { keychain: account, bus: sessionBus() }),
    );
    try {
      if (earlier) this.#keychain(earlier).deleteCredential();
    } catch {
      // Nothing refers to the old value now, and a keychain that is out of reach must not block the new one.
    }
    return stored;
  }

  /** Throws if the keychain keeps the value, which the config can then no longer read. */
  async remove(name: string): Promise<void> {
    const account = await this.#change(name, (records) => records.delete(name));
    try {
      if (account) this.#keychain(account).deleteCredential();
    } catch (error) {
      const advice = `Delete "${account}" of the service "manifold" there.`;
      throw new Error(`${name} is no longer used, but is still in the keychain (${messageOf(error)}). ${advice}`);
    }
  }

  /** Returns the keychain account that the secret had before. */
  #change(name: string, change: (records: SecretRecords) => void): Promise<string | undefined> {
    return withFileLock(this.path, async () => {
      const records = readSecretRecords(this.path);
      const earlier = records.get(name);
      change(records);
      await writeStateFile(this.path, secretRecordsText(records));
      return earlier && "keychain" in earlier ? earlier.keychain : undefined;
    });
  }
}
