import { hash } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Keyring } from "../../../state/keyring.ts";
import { after } from "./lifetimes.ts";

const PURPOSE = "sign-in cookie 1";

/** Cookies that only the gateway can read or make, on any replica. */
export class SealedCookies {
  private readonly keyring: Keyring;
  private readonly prefix: string;
  private readonly attributes: string;

  constructor(keyring: Keyring, base: string) {
    this.keyring = keyring;
    const isSecure = base.startsWith("https:");
    // `__Host-` keeps a sibling domain from planting one. It needs Path=/, so the name tells a host's gateways apart.
    this.prefix = `${isSecure ? "__Host-" : ""}manifold_${hash("sha256", base).slice(0, 8)}_`;
    this.attributes = `Path=/; HttpOnly; SameSite=Lax${isSecure ? "; Secure" : ""}`;
  }

  get<T>({ headers: { cookie = "" } }: IncomingMessage, name: string): T | undefined {
    const start = `${this.prefix}${name}=`;
    const pair = cookie.split(/; */).find((each) => each.startsWith(start));
    const opened = pair && this.keyring.open(PURPOSE, this.prefix + name, pair.slice(start.length));
    if (!opened) return undefined;
    const { value, expires } = JSON.parse(opened.text);
    return expires > Date.now() ? value : undefined;
  }

  set(response: ServerResponse, name: string, value: unknown, seconds: number): void {
    const sealed = this.keyring.seal(PURPOSE, this.prefix + name, JSON.stringify({ value, expires: after(seconds) }));
    response.appendHeader("set-cookie", `${this.prefix}${name}=${sealed}; Max-Age=${seconds}; ${this.attributes}`);
  }

  delete(response: ServerResponse, name: string): void {
    this.set(response, name, undefined, 0);
  }
}
