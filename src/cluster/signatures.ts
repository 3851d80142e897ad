import { anyMacMatches, macsOf } from "../util/macs.ts";
import { RecentMap } from "../util/recent-map.ts";

/** How far requests from one replica may overtake each other. */
const WINDOW = 8192;
const MAX_SENDERS = 512;

/**
 * Proof that a request comes from a replica. A signature is for one process and one subject, and works once. It has a MAC
 * under each key, so two replicas need only one in common.
 */
export class Signatures {
  private sent = 0;
  /** For each sender, the latest serial number seen in each slot of the window. This needs no common clock. */
  private readonly seen = new RecentMap<Float64Array>(MAX_SENDERS);
  keys: readonly Buffer[];
  private readonly id: string;

  constructor(keys: readonly Buffer[], id: string) {
    this.keys = keys;
    this.id = id;
  }

  sign(to: string, subject: string): string {
    const serial = String(++this.sent);
    return `${this.id}.${serial}.${this.macs(this.id, to, serial, subject).join(".")}`;
  }

  check(signature: string | string[] | undefined, subject: string): boolean {
    const [, from = "", serial = "", macs] = /^([\w-]+)\.(\d+)\.([\w.-]+)$/.exec(String(signature)) ?? [];
    if (!macs || !anyMacMatches(macs.split("."), this.macs(from, this.id, serial, subject))) return false;
    const slots = this.seen.get(from) ?? new Float64Array(WINDOW);
    this.seen.set(from, slots);
    const number = Number(serial);
    if (number <= (slots[number % WINDOW] ?? 0)) return false;
    slots[number % WINDOW] = number;
    return true;
  }

  private macs(from: string, to: string, serial: string, subject: string): string[] {
    return macsOf(this.keys, `${from}\n${to}\n${serial}\n${subject}`);
  }
}

/** The id of the replica that made a signature. */
export function signerOf(signature: string | string[] | undefined): string | undefined {
  return String(signature).split(".")[0];
}
