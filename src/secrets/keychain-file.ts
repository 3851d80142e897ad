// secrets.json names every stored secret, and holds the values that no keychain took. Gateways watch it for changes.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { readText } from "../config/files.ts";
import { messageOf } from "../protocol/errors.ts";
import { stateDir } from "../state/folder.ts";
import { type Keychain, onBus, systemKeychain } from "./keychain.ts";

export const SECRET_NAME = /^[A-Za-z\d][\w.-]{0,127}$/;

/** `keychain` is the account under which the keychain has the value. */
const record = z.union([
  z.object({ value: z.string() }),
  z.object({ keychain: z.string(), bus: z.string().optional() }),
]);
const file = z.object({ version: z.literal(1), secrets: z.record(z.string(), record) });

export type SecretRecords = Map<string, z.output<typeof record>>;

export function secretsPath(env: NodeJS.ProcessEnv = process.env): string {
  return join(stateDir(env), "secrets.json");
}

export function readSecretRecords(path: string): SecretRecords {
  if (!existsSync(path)) return new Map();
  const read = readText(path);
  if ("failure" in read) throw new Error(`${path} ${read.failure}`);
  try {
    return new Map(Object.entries(file.parse(JSON.parse(read.text)).secrets));
  } catch {
    throw new Error(`${path} is damaged, or was written by a later release. Delete it, and set the secrets again.`);
  }
}

export function secretRecordsText(records: SecretRecords): string {
  return `${JSON.stringify({ version: 1, secrets: Object.fromEntries(records) }, null, 2)}\n`;
}

/** By name. A keychain may ask its user at each read, and an account's value never changes. */
const fromKeychain = new Map<string, { account: string; value: string }>();

/** Throws an error that says what to do if there is no value. */
export function readSecret(path: string, name: string, keychain: Keychain = systemKeychain): string {
  const stored = readSecretRecords(path).get(name);
  if (stored && "value" in stored) return stored.value;
  const known = fromKeychain.get(name);
  if (known && known.account === stored?.keychain) return known.value;
  const command = `\`manifold secret set ${name}\``;
  let value: string | null | undefined;
  try {
    value = stored && onBus(stored.bus, () => keychain(stored.keychain).getPassword());
  } catch (error) {
    const advice = `Unlock it, or run ${command} with --file.`;
    throw new Error(`The secret ${name} is in the keychain, which cannot be read (${messageOf(error)}). ${advice}`);
  }
  if (!stored || !value) throw new Error(`The secret ${name} is not set. Run ${command}.`);
  fromKeychain.set(name, { account: stored.keychain, value });
  return value;
}
