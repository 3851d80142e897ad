// The system's keychain. Its library is native and optional, so it is outside the bundle and loaded at first use.
import { createRequire } from "node:module";
import type * as Keyring from "@napi-rs/keyring";

export type Keychain = (name: string) => Pick<Keyring.Entry, "getPassword" | "setPassword" | "deleteCredential">;

/** Throws if there is no keychain to use. */
export const systemKeychain: Keychain = (name) => {
  if (process.env.MANIFOLD_KEYCHAIN === "off") throw new Error("MANIFOLD_KEYCHAIN is off");
  // Left to choose, the library falls back to Linux's kernel keyring, which is empty after a reboot.
  return new (library().Entry)("manifold", name, { linux: { store: "secret-service" } });
};

/** The address of the D-Bus session that has Linux's keychain. */
export function sessionBus(
  { DBUS_SESSION_BUS_ADDRESS: address, XDG_RUNTIME_DIR: folder } = process.env,
): string | undefined {
  return address || (folder && `unix:path=${folder}/bus`) || undefined;
}

/** Many clients start a gateway without the session's variables. It then asks the bus that the secret was stored on. */
export function onBus<T>(address: string | undefined, use: () => T): T {
  if (!address || sessionBus()) return use();
  process.env.DBUS_SESSION_BUS_ADDRESS = address;
  try {
    return use();
  } finally {
    delete process.env.DBUS_SESSION_BUS_ADDRESS;
  }
}

function library(): typeof Keyring {
  try {
    return createRequire(import.meta.url)("@napi-rs/keyring");
  } catch (cause) {
    throw new Error("the optional package @napi-rs/keyring is not installed for this system", { cause });
  }
}
