import type { Caller } from "./client.ts";

/** A request's verified key or token: its caller, and when it expires. */
export class Credential {
  /** A private field, so that neither `JSON.stringify` nor a logger can reach it. */
  readonly #token: string | undefined;
  readonly caller: Caller;
  /** In milliseconds since the epoch. */
  readonly expires: number;

  constructor(caller: Caller, expires = Number.POSITIVE_INFINITY, token?: string) {
    this.caller = caller;
    this.expires = expires;
    this.#token = token;
  }

  get expired(): boolean {
    return this.expires !== Number.POSITIVE_INFINITY && Date.now() >= this.expires;
  }

  /** Makes this the credential of its caller's latest request. */
  markAsLatest(): this {
    if (this.#token) latest.set(this.caller, this);
    return this;
  }

  /** The verified OIDC token of the caller's latest request, unless it has expired. Never a key. */
  static tokenOf(caller: Caller): string | undefined {
    const credential = latest.get(caller);
    return credential && !credential.expired ? credential.#token : undefined;
  }
}

/** Kept beside the `Caller` and not in it, because callers are serialized into view keys and shown to rules. */
const latest = new WeakMap<Caller, Credential>();
