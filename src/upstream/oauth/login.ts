import type { HttpLaunch } from "../../config/types.ts";
import { withTimeout } from "../../util/timeout.ts";
import { Callback } from "./callback.ts";
import { beginLogin, finishLogin, planLogin } from "./code-flow.ts";
import type { Login, Stored } from "./login-store.ts";
import { clientFor } from "./registration.ts";

const TIMEOUT_MS = 10 * 60_000;

/**
 * Runs the authorization code flow on loopback. `send` gets the user to the authorization server. Each login registers
 * afresh, so a registration is never stale or used with another issuer or port.
 */
export async function logIn(
  launch: HttpLaunch,
  earlier: Stored,
  send: (authorization: URL, callback: Callback) => void,
): Promise<Login> {
  const plan = await planLogin(launch, earlier);
  using callback = await Callback.open(launch.oauth);
  const { url: redirectUri, state } = callback;
  const client = await clientFor(launch, plan.found, redirectUri, plan.scope);
  const { authorization, pending } = beginLogin(launch, plan, { client, redirectUri, state });
  send(authorization, callback);
  const message = "The login was not finished within 10 minutes.";
  const answer = await withTimeout(callback.answer.promise, { milliseconds: TIMEOUT_MS, message });
  return await finishLogin(launch, pending, answer);
}
