// What a caller keeps of its token's claims.
import { foldEmail } from "../../config/who.ts";
import type { Caller } from "../../protocol/client.ts";

/** These differ from one of a person's tokens to the next, and would make each token another caller. */
const PER_TOKEN =
  "exp iat nbf jti auth_time at_hash c_hash s_hash nonce sid session_state uti aio rh origin_jti event_id".split(" ");

/** The claims that callers go without. Two configs that agree on them make the same callers. */
export function droppedClaims(readers: string | undefined): string[] | "all" {
  return readers ? PER_TOKEN.filter((name) => !new RegExp(`\\b${name}\\b`).test(readers)) : "all";
}

/** `readers` is the text of the rules and headers that read claims. With none, no claim is kept. */
export function identityIn(
  claims: Record<string, unknown>,
  readers: string | undefined,
): Pick<Caller, "email" | "claims"> {
  const { email, email_verified: verified } = claims;
  // Cognito writes the flag as a string.
  const isVerified = typeof email === "string" && email !== "" && (verified === true || verified === "true");
  const dropped = droppedClaims(readers);
  const isKept = (name: string): boolean => (name === "email" ? isVerified : !dropped.includes(name));
  return {
    ...(isVerified && { email: foldEmail(email) }),
    ...(readers && { claims: Object.fromEntries(Object.entries(claims).filter(([name]) => isKept(name))) }),
  };
}
