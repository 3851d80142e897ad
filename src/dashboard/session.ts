import type { Api, Session } from "../admin/model.ts";
import { type Failure, type Query, request } from "./request.ts";
import { Store } from "./store.ts";

const KEY = "manifold.session.v1";
const RETURN_KEY = "manifold.return.v1";

/** Whether the gateway hosts a sign-in with the organization's provider. */
export const isHosted = (): boolean => "hostedSignIn" in document.documentElement.dataset;

/** `notice` says why there is no session. */
export const signInState = new Store<{ session?: Session; signingIn?: boolean; notice?: string }>({
  session: JSON.parse(sessionStorage.getItem(KEY) ?? "null") ?? undefined,
});

/** Signs in with the code of a printed link, which leaves the address bar and the tab's history first. */
export function followLink(): void {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname + (sessionStorage.getItem(RETURN_KEY) ?? ""));
  sessionStorage.removeItem(RETURN_KEY);
  // `replaceState` does not tell the router.
  dispatchEvent(new HashChangeEvent("hashchange"));
  void signIn(code);
}

/** Leaves for the organization's provider. `followLink` comes back to the view that was asked for. */
export function signInAtProvider(): void {
  sessionStorage.setItem(RETURN_KEY, location.hash);
  location.assign("oauth/dashboard");
}

export async function signIn(secret: string): Promise<void> {
  const earlier = signInState.value.session;
  signInState.set({ signingIn: true });
  try {
    const session = await request<Session>("POST /api/session", secret);
    sessionStorage.setItem(KEY, JSON.stringify(session));
    signInState.set({ session });
  } catch (failure) {
    signInState.set({ session: earlier, notice: (failure as Failure).message });
  }
}

export async function signOut(): Promise<void> {
  // The tab forgets the session even if the gateway cannot be told.
  await ask("POST /api/session/end").catch(() => {});
  if (isHosted()) await request("POST /oauth/sign-out", "").catch(() => {});
  forget();
}

function forget(notice?: string): void {
  sessionStorage.removeItem(KEY);
  signInState.set({ notice });
}

/** Asks the API as the signed-in person. `id` fills the route's `:id`. */
export async function ask<Route extends keyof Api>(
  route: Route,
  { id = "", ...query }: Query = {},
  content?: object,
): Promise<Api[Route]> {
  const { session } = signInState.value;
  try {
    return await request(route.replace(":id", encodeURIComponent(id)), session?.token ?? "", query, content);
  } catch (failure) {
    const ended = (failure as Failure).status === 401 && session && session === signInState.value.session;
    if (ended) forget("Your session has ended.");
    throw failure;
  }
}
