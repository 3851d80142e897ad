import { anyMacMatches, macsOf } from "../util/macs.ts";
import { generatedSecret } from "./keyring.ts";

const MAC_LENGTH = 22;
const HANDLE = /^[\w-]+(\.[\w-]{22}){1,16}$/;

/**
 * Makes handles that a client can hold and hand back, but cannot forge or pass to another caller. A handle has a MAC
 * under each secret, and opens wherever one of them is known.
 */
export class Seal {
  private readonly secrets: () => readonly string[];

  constructor(secrets: () => readonly string[]) {
    this.secrets = secrets;
  }

  /** The secret is kept, so that handles outlive the process. */
  static async stored(stateDir: string): Promise<Seal> {
    const secrets = [await generatedSecret(stateDir)];
    return new Seal(() => secrets);
  }

  close(owner: string, fields: readonly string[]): string {
    const payload = Buffer.from(JSON.stringify(fields)).toString("base64url");
    return [payload, ...this.macs(owner, payload).sort()].join(".");
  }

  open(owner: string, handle: string): string[] | undefined {
    if (!HANDLE.test(handle)) return undefined;
    const [payload = "", ...macs] = handle.split(".");
    if (!anyMacMatches(macs, this.macs(owner, payload))) return undefined;
    return JSON.parse(Buffer.from(payload, "base64url").toString());
  }

  private macs(owner: string, payload: string): string[] {
    return macsOf(this.secrets(), `${payload}.${owner}`).map((mac) => mac.slice(0, MAC_LENGTH));
  }
}
