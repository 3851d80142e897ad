import { randomBytes } from "node:crypto";
import type { HttpLaunch } from "../../config/types.ts";
import { SealedRecords, type Storage } from "../../state/records/sealed.ts";
import type { PendingLogin } from "../../upstream/oauth/code-flow.ts";
import { serverKey } from "../../upstream/oauth/links/records.ts";

export const ATTEMPT_MINUTES = 10;
/** For each person and server. The oldest goes first. */
const ATTEMPTS_KEPT = 8;

interface Attempt {
  /** A link's ticket, or the `state` of a login that is `pending` at the provider. */
  secret: string;
  expires: number;
  pending?: PendingLogin | undefined;
}

export function newSecret(): string {
  return randomBytes(24).toString("base64url");
}

/** One person's unfinished attempts to link one server. Only that person's own secrets can be found here. */
export class Attempts {
  private readonly records: SealedRecords<{ version: 1; attempts: Attempt[] }>;
  private readonly id: string;

  constructor(storage: Storage, owner: string, name: string, launch: HttpLaunch) {
    this.records = new SealedRecords(storage, "link-attempts");
    this.id = JSON.stringify([owner, name, serverKey(launch), launch.oauth?.issuer]);
  }

  async add(secret: string, pending?: PendingLogin): Promise<void> {
    const expires = Date.now() + ATTEMPT_MINUTES * 60_000;
    await this.records.update(
      this.id,
      (record) => ({
        version: 1,
        attempts: [...(record?.attempts ?? []), { secret, expires, pending }].slice(-ATTEMPTS_KEPT),
      }),
      expires,
    );
  }

  /** Each secret is given up once, whichever replica asks. */
  async take(secret: string | null): Promise<Attempt | undefined> {
    const matches = (attempt: Attempt): boolean => attempt.secret === secret && attempt.expires > Date.now();
    const before = await this.records.update(this.id, (record) =>
      record?.attempts.some(matches)
        ? { ...record, attempts: record.attempts.filter((each) => !matches(each)) }
        : undefined,
    );
    return before?.attempts.find(matches);
  }
}
