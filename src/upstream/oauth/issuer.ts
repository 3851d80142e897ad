/** Providers and servers disagree about a final slash, which never names another party. */
export function isSameIssuer(one: string | undefined, other: string): boolean {
  return one?.replace(/\/$/, "") === other.replace(/\/$/, "");
}
