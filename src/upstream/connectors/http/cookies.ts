import { parseCookie } from "undici";

/** Common servers refuse a longer header. */
const MAX_BYTES = 8000;

/**
 * The cookies of one connection, such as a balancer's. All its requests go to one server on one origin, so `Domain`,
 * `Path` and `Secure` have nothing to choose between.
 */
export class CookieJar {
  private readonly cookies = new Map<string, { pair: string; expiresAt: number }>();

  take(setCookie: string | string[]): void {
    for (const line of [setCookie].flat()) {
      const { name, value, maxAge, expires } = parseCookie(line) ?? {};
      if (!name) continue;
      const pair = `${name}=${value}`;
      const expiresAt = maxAge === undefined ? Number(expires ?? Number.POSITIVE_INFINITY) : Date.now() + maxAge * 1000;
      this.cookies.delete(name);
      if (expiresAt <= Date.now() || pair.length > MAX_BYTES) continue;
      this.cookies.set(name, { pair, expiresAt });
      for (const oldest of this.cookies.keys()) {
        if (this.cookies.values().reduce((bytes, each) => bytes + each.pair.length + 2, 0) <= MAX_BYTES) break;
        this.cookies.delete(oldest);
      }
    }
  }

  /** The `Cookie` header. What the server has set replaces a configured cookie of the same name. */
  header(configured: string | undefined): string | undefined {
    if (this.cookies.size === 0) return configured;
    const now = Date.now();
    for (const [name, { expiresAt }] of this.cookies) if (expiresAt <= now) this.cookies.delete(name);
    const kept = configured?.split(/;\s*/).filter((pair) => !this.cookies.has(pair.split("=", 1)[0] as string)) ?? [];
    return [...kept, ...this.cookies.values().map(({ pair }) => pair)].join("; ") || undefined;
  }
}
