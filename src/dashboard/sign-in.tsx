import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Brand } from "./parts/brand.tsx";
import { offers, signIn, signInAtProvider } from "./session.ts";

export function SignIn({ busy, notice }: { busy?: boolean; notice?: string }): VNode {
  const [key, setKey] = useState("");
  const submit = (event: Event): void => {
    event.preventDefault();
    void signIn(key.trim());
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Brand />
        <h1>Sign in</h1>
        {offers("provider") && (
          <button type="button" class="primary" onClick={signInAtProvider}>
            Sign in with your organization
          </button>
        )}
        {notice && (
          <p class="notice bad" role="alert">
            {notice}
          </p>
        )}
        {offers("key") && (
          <>
            {" "}
            <label for="key">Key or token</label>
            <input
              id="key"
              type="password"
              autocomplete="off"
              pattern="[ -~]+"
              title="A key has only ASCII characters."
              required
              value={key}
              onInput={(event) => setKey(event.currentTarget.value)}
            />
          </>
        )}
        {(offers("key") || offers("open")) && (
          <button type="submit" class={offers("provider") ? undefined : "primary"} disabled={busy}>
            {busy ? "Signing in…" : "Sign in"}
          </button>
        )}
        {offers("links") && (
          <p class="muted">
            For a link that signs in, run <code>manifold dashboard --links</code> on the gateway's machine.
          </p>
        )}
        {offers("enter") && (
          <p class="muted">
            For a link that signs in, press Enter in the terminal where <code>manifold dashboard</code> runs.
          </p>
        )}
      </form>
    </main>
  );
}
