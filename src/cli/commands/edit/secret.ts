import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { UsageError } from "../../../config/error.ts";
import { SECRET_NAME } from "../../../secrets/keychain-file.ts";
import { SecretStore, type Stored } from "../../../setup/edit/secret-store.ts";
import { type Options, print, printJson, table } from "../../output.ts";

const MAX_BYTES = 65_536;

export async function setSecret(name: string, options: Options & { file?: boolean }): Promise<void> {
  // The name is left out of the message, since it may be NAME=VALUE.
  if (!SECRET_NAME.test(name))
    throw new UsageError(
      'A secret\'s name has letters, digits, "_", "." and "-", and starts with a letter or a digit.',
    );
  const value = process.stdin.isTTY ? await askHidden(`Value of ${name}: `) : await readStdin();
  if (!value) throw new UsageError("No value was given. Type it at the prompt, or pipe it in.");
  if (value.includes("\0")) throw new UsageError("The value holds a NUL character. Give it as UTF-8 text.");
  const store = new SecretStore();
  const stored = await store.set(name, value, options);
  if (options.json) return printJson(JSON.stringify({ ok: true, name, ...stored }));
  print(`${whereStored(name, stored, store)}\nUse it in the config as "\${secret:${name}}".`);
}

export function listSecrets(options: Options): void {
  const secrets = new SecretStore().list();
  if (options.json) printJson(JSON.stringify({ secrets }));
  else if (secrets.length === 0) print("No secret is stored. Store one with `manifold secret set NAME`.");
  else print(table([["NAME", "STORE"], ...secrets.map(({ name, store }) => [name, store])]));
}

export async function removeSecret(name: string, options: Options): Promise<void> {
  const store = new SecretStore();
  if (!store.list().some((secret) => secret.name === name))
    throw new UsageError(`There is no secret ${name}. \`manifold secret list\` names them.`);
  await store.remove(name);
  if (options.json) printJson(JSON.stringify({ ok: true, name }));
  else print(`Deleted the secret ${name}.`);
}

export function whereStored(name: string, { store, reason }: Stored, { path }: SecretStore): string {
  const place = store === "keychain" ? "the system's keychain" : `${path}, which only you can read, unencrypted`;
  return `${reason ? `The keychain cannot be used (${reason}). ` : ""}Stored ${name} in ${place}.`;
}

/** Asks at the terminal, without showing what is typed. */
export async function askHidden(question: string): Promise<string> {
  const output = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  process.stderr.write(question);
  const lines: string[] = [];
  try {
    await new Promise<void>((resolve, reject) => {
      terminal.once("SIGINT", () => reject(new Error("Interrupted."))).once("close", resolve);
      terminal.on("line", (line) => {
        lines.push(line);
        // The other lines of a paste come in the same read.
        setImmediate(resolve);
      });
    });
    if (lines.length > 1 || terminal.line) throw new UsageError("For a value of several lines, pipe it in.");
    return lines[0] ?? "";
  } finally {
    terminal.close();
    process.stderr.write("\n");
  }
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new UsageError(`A secret has at most ${MAX_BYTES} bytes. Use \${file:PATH}.`);
    chunks.push(chunk);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks)).replace(/(?<![\r\n])[\r\n]+$/, "");
  } catch {
    throw new UsageError("The value is not UTF-8 text.");
  }
}
