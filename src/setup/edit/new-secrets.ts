import { parseEnvLines } from "../../config/env-syntax.ts";
import { type Entry, mapText } from "../clients/dialects.ts";
import { REFERENCE, variablesIn } from "../clients/references.ts";
import { Vault } from "../clients/vault.ts";

/** The secrets of a server that is being added. None gets a name in use: the server must not read another's. */
export class NewSecrets {
  /** A secret without a value has yet to be asked for. */
  readonly values = new Map<string, string | undefined>();
  readonly #server: string;
  readonly #taken: string[];

  constructor(server: string, taken: string[]) {
    this.#server = server;
    this.#taken = taken;
  }

  /** What stands for the secret in the config. */
  reference(label: string, value: string | undefined): string {
    const base = `${this.#server}.${label}`.replace(/[^\w.-]/g, "_").replace(/^(?![A-Za-z\d])/, "s");
    let name = base.slice(0, 120);
    for (let copy = 2; this.#taken.includes(name) || this.values.has(name); copy++)
      name = `${base.slice(0, 120)}-${copy}`;
    this.values.set(name, value);
    return `\${secret:${name}}`;
  }

  /** Takes out what `init` would take for a secret. */
  hide(entry: Entry): Entry {
    const vault = new Vault(variablesIn(entry));
    const hidden = vault.hide("S", entry);
    const references = new Map<string, string>();
    for (const line of parseEnvLines(vault.lines.join(""))) {
      if ("value" in line)
        references.set(`\${${line.name}}`, this.reference(line.name.slice("S__".length), line.value));
    }
    return mapText(hidden, (text) => text.replace(REFERENCE, (found) => references.get(found) ?? found));
  }
}
