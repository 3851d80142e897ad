const MINUTE = 60;
const DAY = 86_400;

/** How long each part of a sign-in lasts, in seconds. */
export const SECONDS = {
  /** From the consent page to the provider's answer. */
  signIn: 15 * MINUTE,
  code: MINUTE,
  accessToken: 10 * MINUTE,
  /** Since the last refresh. */
  refreshToken: 30 * DAY,
  /** However often it is refreshed. */
  grant: 90 * DAY,
  browserSession: DAY / 2,
  /** How long the provider's last answer stands in for it during an outage. */
  outage: 60 * MINUTE,
  unusedClient: 30 * DAY,
  /** Since its last sign-in. */
  client: 180 * DAY,
};

/** In milliseconds since 1970. */
export function after(seconds: number): number {
  return Date.now() + seconds * 1000;
}
