import type { VNode } from "preact";
import { signInState } from "./session.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";
import { useStore } from "./store.ts";

export function App(): VNode {
  const { session, signingIn, notice } = useStore(signInState);
  return session ? <Shell key={session.token} session={session} /> : <SignIn busy={signingIn} notice={notice} />;
}
