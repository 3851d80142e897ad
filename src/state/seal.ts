import { createHmac, timingSafeEqual } from "node:crypto";
import { generatedSecret } from "./keyring.ts";

/** Makes handles that a client can hold and hand back, but cannot forge or pass to another caller. */
export class Seal {
  private readonly secret: string;

  constructor(secret: string) {
    this.secret = secret;
  }

  /** The secret is kept, so that handles outlive the process. */
  static async stored(stateDir: string): Promise<Seal> {
    return new Seal(await generatedSecret(stateDir));
  }

  close(owner: string, fields: readonly string[]): string {
    const payload = Buffer.from(JSON.stringify(fields)).toString("base64url");
    return `${payload}.${createHmac("sha256", this.secret).update(`${payload}.${owner}`).digest("base64url").slice(0, 22)}`;
  }

  open(owner: string, handle: string): string[] | undefined {
    try {
      const fields: string[] = JSON.parse(Buffer.from(handle.slice(0, handle.indexOf(".")), "base64url").toString());
      return timingSafeEqual(Buffer.from(this.close(owner, fields)), Buffer.from(handle)) ? fields : undefined;
    } catch {
      return undefined;
    }
  }
}
