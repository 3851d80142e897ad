import { UsageError } from "../../config/error.ts";
import { absolutePath } from "../../config/files.ts";
import { looksSecret } from "../../secrets/guess.ts";
import { mayBeSecretName } from "../../secrets/names.ts";
import { literal } from "../clients/references.ts";
import type { NewSecrets } from "../edit/new-secrets.ts";
import type { Argument, Input } from "./server-json.ts";

/** Gives a server.json's inputs their values: the user's, or else the publisher's. */
export class Inputs {
  readonly #given: Map<string, string[]>;
  readonly #secrets: NewSecrets;
  readonly #names = new Set<string>();
  readonly #missing = new Set<string>();
  /** A value holds a secret as its index here between NULs, which no text of the publisher's has. */
  readonly #references: { label: string; value: string | undefined; text?: string }[] = [];

  constructor(given: [name: string, value: string][], secrets: NewSecrets) {
    this.#given = new Map();
    for (const [name, value] of given) this.#given.getOrInsert(withoutDashes(name), []).push(value);
    this.#secrets = secrets;
  }

  /** The value as the config must spell it, or nothing if the input is left out. */
  text(name: string, input: Input, given?: string): string | undefined {
    const value = this.#value(withoutDashes(name), input, input.isRequired ?? false, given);
    // Escaped once it is whole: two harmless pieces could otherwise join into a `${`.
    return (
      value &&
      literal(value).replace(/\0(\d+)\0/g, (_, index: string) => {
        const secret = this.#references[Number(index)];
        if (secret) secret.text ??= this.#secrets.reference(secret.label, secret.value);
        return secret?.text ?? "";
      })
    );
  }

  /** An argument that may be repeated has a value for each that the user gave. */
  texts(name: string, argument: Argument): string[] {
    const repeats = argument.isRepeated && argument.value === undefined && this.#given.get(withoutDashes(name));
    return (repeats || [undefined]).flatMap((given) => this.text(name, argument, given) ?? []);
  }

  /** Throws if a required input has no value, or a value is for no input. */
  check(): void {
    const unknown = [...this.#given.keys()].find((name) => !this.#names.has(name));
    if (unknown !== undefined)
      throw new UsageError(`The server has no input ${unknown}. It has ${[...this.#names].join(", ") || "none"}.`);
    if (this.#missing.size > 0) throw new UsageError(`The server needs these:\n${[...this.#missing].join("\n")}`);
  }

  #value(name: string, input: Input, needed: boolean, chosen?: string): string | undefined {
    if (input.value !== undefined) return this.#filled(input.value, input, needed);
    this.#names.add(name);
    const [given, ...more] = chosen === undefined ? (this.#given.get(name) ?? []) : [chosen];
    if (more.length > 0) throw new UsageError(`${name} takes one value. Set it once.`);
    if (given !== undefined) {
      const choices = input.choices?.length ? input.choices : input.format === "boolean" && ["true", "false"];
      if (choices && !choices.includes(given)) throw new UsageError(`${name} must be one of ${choices.join(", ")}.`);
      if (input.format === "filepath") return absolutePath(given);
      const isSecret = input.isSecret || looksSecret(given, mayBeSecretName(name), false);
      return isSecret ? this.#secret(name, given) : given.replace(/^\.\.?(?:[\\/].*)?$/s, (path) => absolutePath(path));
    }
    if (input.default !== undefined || !needed) return input.default;
    if (input.isSecret) return this.#secret(name, undefined);
    const about = [input.description, input.choices?.join(", ")].filter(Boolean).join(": ");
    this.#missing.add(`  --set ${name}=VALUE  ${about}`.trimEnd());
    return undefined;
  }

  #filled(template: string, { variables = {}, isSecret }: Input, needed: boolean): string | undefined {
    let complete = true;
    const value = template.replace(/\{([^{}]+)\}/g, (match, name: string) => {
      // Publishers often mark the header as secret, and leave its `{token}` undeclared.
      const variable = Object.hasOwn(variables, name) ? variables[name] : isSecret && /^[\w-]+$/.test(name) && {};
      if (!variable) return match;
      const filled = this.#value(name, { isSecret, ...variable }, needed || (variable.isRequired ?? false));
      if (filled === undefined) complete = false;
      return filled ?? "";
    });
    return complete ? value : undefined;
  }

  #secret(label: string, value: string | undefined): string {
    const known = this.#references.findIndex((secret) => secret.label === label && secret.value === value);
    return `\0${known >= 0 ? known : this.#references.push({ label, value }) - 1}\0`;
  }
}

function withoutDashes(name: string): string {
  return name.replace(/^-+/, "");
}
