import { setTimeout as sleep } from "node:timers/promises";
import { SealedRecords, type Storage } from "../../../state/records/sealed.ts";
import { after } from "./lifetimes.ts";

/** How long an answer is held back, so that a client's other requests arrive while it is still open. */
const HOLD_MS = 200;
const POLL_MS = 25;
/** A refresh whose process was killed counts as open for this long. */
const OPEN_SECONDS = 45;

export interface Answer {
  status: number;
  body: unknown;
}

/**
 * An SDK client whose token expires under parallel calls sends one refresh for each, all with the same token. Requests
 * that overlap, on any replica, get the same answer. One that comes after the answer is a reuse, and ends the grant.
 */
export class ParallelRefreshes {
  /** By grant. */
  private readonly records: SealedRecords<{ request: string; answer?: Answer }>;

  constructor(storage: Storage) {
    this.records = new SealedRecords(storage, "sign-in-refreshes");
  }

  /**
   * Resolves to the answer of the same request, if that is open. Otherwise this one is "first", and must be settled,
   * unless another request for the grant is open.
   */
  async join(grant: string, request: string): Promise<Answer | "first" | undefined> {
    const claim = (open?: { answer?: Answer }): { request: string } | undefined =>
      open && !open.answer ? undefined : { request };
    let open = await this.records.update(grant, claim, after(OPEN_SECONDS));
    if (!open || open.answer) return "first";
    while (open?.request === request && !open.answer) {
      await sleep(POLL_MS);
      open = await this.records.get(grant);
    }
    return open?.request === request ? open.answer : undefined;
  }

  /** Never rejects: the token is spent, so its successor must reach the client. */
  async settle(grant: string, request: string, answer: Answer): Promise<void> {
    if (answer.status === 200) await sleep(HOLD_MS);
    await this.records.set(grant, { request, answer }, after(OPEN_SECONDS)).catch(() => {});
  }
}
