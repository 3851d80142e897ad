import type { Api, Session, SignInMethod } from "../admin/model.ts";
import { type Failure, type Query, request } from "./request.ts";
import { Store } from "./store.ts";

/**
 * The tabs share one session in localStorage, which belongs to one port, where a cookie would go to every port of the
 * host. Gateways under different path prefixes each have their own.
 */
const KEY = `manifold.session.v2 ${location.pathname}`;
const RETURN_KEY = "manifold.return.v1";
const DEAD_LINK = "This link has been used, or has expired. A link signs in once, within 15 minutes.";

export function offers(method: SignInMethod): boolean {
  return document.documentElement.dataset.signIn?.split(" ").includes(method) ?? false;
}

const stored = (): Session | undefined => JSON.parse(localStorage.getItem(KEY) ?? "null") ?? undefined;

/** `notice` says why there is no session. */
export const signInState = new Store<{ session?: Session; signingIn?: boolean; notice?: string }>({
  session: stored(),
});

/** Takes on what another tab did by signing in or out. */
export function followOtherTabs(): void {
  const session = stored();
  if (session?.token === signInState.value.session?.token) return;
  signInState.set({ session, notice: session ? undefined : "Your session was ended in another tab." });
}

/** Signs in with the code of a printed link, which leaves the address bar and the tab's history first. */
export function followLink(): void {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", location.pathname + (sessionStorage.getItem(RETURN_KEY) ?? ""));
  sessionStorage.removeItem(RETURN_KEY);
  // `replaceState` does not tell the router.
  dispatchEvent(new HashChangeEvent("hashchange"));
  void signIn(code, DEAD_LINK);
}

/** Leaves for the organization's provider. `followLink` comes back to the view that was asked for. */
export function signInAtProvider(): void {
  sessionStorage.setItem(RETURN_KEY, location.hash);
  location.assign("oauth/dashboard");
}

/** `unknown` replaces the gateway's words for a secret that it does not know, which it takes for a key. */
export async function signIn(secret: string, unknown?: string): Promise<void> {
  signInState.set({ signingIn: true });
  try {
    const session = await request<Session>("POST /api/session", secret);
    localStorage.setItem(KEY, JSON.stringify(session));
    signInState.set({ session });
  } catch (failure) {
    const { status, message } = failure as Failure;
    signInState.set({ session: stored(), notice: (status === 401 && unknown) || message });
  }
}

export async function signOut(): Promise<void> {
  const { session } = signInState.value;
  // The browser forgets the session even if the gateway cannot be told.
  await request("POST /api/session/end", session?.token ?? "").catch(() => {});
  if (offers("provider")) await request("POST /oauth/sign-out", "").catch(() => {});
  localStorage.removeItem(KEY);
  signInState.set({});
}

/** Asks the API as the signed-in person. `given` fills the route's `:name` segments, and the rest is its query. */
export async function ask<Route extends keyof Api>(
  route: Route,
  given: Query = {},
  content?: object,
): Promise<Api[Route]> {
  const { session, notice } = signInState.value;
  const query = { ...given };
  const filled = route.replace(/:(\w+)/g, (_, name: string) => {
    query[name] = undefined;
    return encodeURIComponent(given[name] ?? "");
  });
  try {
    return await request(filled, session?.token ?? "", query, content);
  } catch (failure) {
    if ((failure as Failure).status === 401 && session && session === signInState.value.session) {
      // Another tab may have signed in since.
      if (stored()?.token === session.token) localStorage.removeItem(KEY);
      signInState.set({ session: stored(), notice: notice ?? "Your session has ended." });
    }
    throw failure;
  }
}
