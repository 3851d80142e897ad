export interface SessionApi {
  /** The bearer is the code from the link's fragment (`/#code=CODE`, good once), or an admin's key or token. */
  "POST /api/session": Session;
  "POST /api/session/end": Record<string, never>;
  /** A fresh code for a link. */
  "POST /api/codes": { code: string };
}

/**
 * What can sign in, as the page's `data-sign-in` lists it. `links` come from `manifold dashboard --links`, and `enter` from
 * pressing Enter in `manifold dashboard`. `open` needs no credential.
 */
export type SignInMethod = "provider" | "key" | "links" | "enter" | "open";

export interface Session {
  token: string;
  /** A caller's id, or `operator`. */
  admin: string;
  /** For one who is no admin. Only `/api/approvals` and the session's own two paths are open to them. */
  approverOnly?: true;
  expiresAt: number;
}
