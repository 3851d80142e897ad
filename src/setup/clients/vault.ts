// Moves literal secrets out of entries and into the env file. A server gets only those that its own entry names.
import { parseEnvLines } from "../../config/env-syntax.ts";
import { looksSecret, publicPrefix } from "../../secrets/guess.ts";
import { mayBeSecretName } from "../../secrets/names.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type Entry, listOf, mapText } from "./dialects.ts";
import { NotPortable, REFERENCE } from "./references.ts";

export class Vault {
  /** The lines to add to the env file. */
  readonly lines: string[] = [];
  readonly #taken: Set<string>;

  /** `taken` has the names that are defined or read already. */
  constructor(taken: string[]) {
    this.#taken = new Set(taken);
  }

  /** Throws `NotPortable`, and keeps none of the entry's secrets, if one of them cannot be stored. */
  hide(server: string, entry: Entry): Entry {
    const lines = new Map<string, string>();
    const hidden = { ...entry };
    const scopes = listOf(mappingOf(entry.oauth).scopes);
    for (const part of ["command", "args", "env", "url", "openapi", "headers", "oauth"].filter((key) => key in entry)) {
      const change = (text: string, key: string): string => {
        // Scopes are public, even if they mention keys or tokens.
        if (part === "oauth" && key !== "clientSecret" && scopes.includes(text)) return text;
        if (part === "oauth" && key === "redirectUri") return text;
        // Of a list, only an option names the item after it.
        const name = part !== "args" || /^--?[\w-]+$/.test(key) ? key : "arg";
        const named = mayBeSecretName(name) && !(part === "args" && text.startsWith("--"));
        const pieces = text.split(REFERENCE);
        // If the value has a variable, that is the secret which the name refers to.
        const byName = named && !pieces.some((piece) => piece.startsWith("${"));
        const setting = name === part || name === "arg" ? part : `${part} (${name})`;
        const move = (piece: string): string =>
          looksSecret(piece, byName, pieces.length > 1)
            ? this.#store(`${server}__${name.replace(/^-+/, "")}`, piece, setting, lines)
            : piece;
        return pieces.map((piece, at) => (at % 2 ? piece : move(piece))).join("");
      };
      hidden[part] = mapText(entry[part], change, part);
    }
    for (const [name, line] of lines) {
      this.#taken.add(name);
      this.lines.push(line);
    }
    return hidden;
  }

  #store(label: string, text: string, setting: string, lines: Map<string, string>): string {
    const kept = publicPrefix(text);
    const secret = text.slice(kept.length);
    const base = label
      .toUpperCase()
      .replace(/\W/g, "_")
      .replace(/^(?![A-Z])/, "S");
    let name = base;
    for (let copy = 2; this.#taken.has(name) || lines.has(name); copy++) name = `${base}_${copy}`;
    const spellings = ["'", '"', "`", ""].map((quote) => `${name}=${quote}${secret}${quote}\n`);
    const line = spellings.find((spelling) =>
      parseEnvLines(spelling).every((read) => "value" in read && read.value === secret),
    );
    if (!line) {
      const advice = "Keep it in a file of its own, and add the server to the gateway with ${file:PATH} in its place.";
      throw new NotPortable(`The secret in its ${setting} cannot be written to an env file. ${advice}`);
    }
    lines.set(name, line);
    return `${kept}\${${name}}`;
  }
}
