import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import type { Config } from "../config/types.ts";
import { sharedStateFile } from "./files.ts";

const secretFile = z.object({ version: z.literal(1), secret: z.string().min(32) });
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** The gateway's secrets. The first seals and all open, so that one can be replaced with nothing lost. */
export class Keyring {
  private readonly secrets: readonly string[];
  private readonly derived = new Map<string, Buffer[]>();

  constructor(secrets: readonly string[]) {
    this.secrets = secrets;
  }

  /**
   * `auth.secret`, else `cluster.secret`, else one that is generated and kept in the state folder. The later ones of
   * these still open, so that setting an earlier one loses nothing.
   */
  static async of({ auth, cluster }: Pick<Config, "auth" | "cluster">, stateDir: string): Promise<Keyring> {
    const configured = [...((auth !== "none" && auth.secret) || []), ...(cluster?.secret ?? [])];
    const hasGenerated = configured.length === 0 || existsSync(secretPath(stateDir));
    return new Keyring([...configured, ...(hasGenerated ? [await generatedSecret(stateDir)] : [])]);
  }

  /** Whether something may have been sealed by a secret other than the first. */
  get isRotating(): boolean {
    return this.secrets.length > 1;
  }

  /** 32 bytes from each secret, which differ for each purpose. */
  keys(purpose: string): Buffer[] {
    return this.derived.getOrInsertComputed(purpose, () =>
      this.secrets.map((secret) => Buffer.from(hkdfSync("sha256", secret, "manifold", purpose, 32))),
    );
  }

  /** Encrypts with AES-256-GCM, as base64url. It opens only with the same `purpose` and `context`. */
  seal(purpose: string, context: string, text: string): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.keys(purpose)[0] as Buffer, nonce).setAAD(Buffer.from(context));
    return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString("base64url");
  }

  /** Nothing if no secret opens it. `isCurrent` says whether the first one did. */
  open(purpose: string, context: string, sealed: string): { text: string; isCurrent: boolean } | undefined {
    const bytes = Buffer.from(sealed, "base64url");
    for (const [rank, key] of this.keys(purpose).entries()) {
      try {
        const cipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES), {
          authTagLength: TAG_BYTES,
        });
        cipher.setAAD(Buffer.from(context)).setAuthTag(bytes.subarray(-TAG_BYTES));
        const text = Buffer.concat([cipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), cipher.final()]).toString();
        return { text, isCurrent: rank === 0 };
      } catch {
        // Another secret may have sealed it.
      }
    }
    return undefined;
  }
}

export async function generatedSecret(stateDir: string): Promise<string> {
  const make = (): z.output<typeof secretFile> => ({ version: 1, secret: randomBytes(32).toString("base64url") });
  return (await sharedStateFile(secretPath(stateDir), secretFile, make)).secret;
}

function secretPath(stateDir: string): string {
  return join(stateDir, "secret.json");
}
