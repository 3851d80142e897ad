import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Brand } from "./parts/brand.tsx";
import { isHosted, signIn, signInAtProvider } from "./session.ts";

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
        {isHosted() && (
          <button type="button" class="primary" onClick={signInAtProvider}>
            Sign in with your organization
          </button>
        )}
        <p class="muted">
          Open the link that the gateway printed when it started, or run <code>manifold dashboard</code> for a new one.
        </p>
        {notice && (
          <p class="notice bad" role="alert">
            {notice}
          </p>
        )}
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
        <button type="submit" class={isHosted() ? undefined : "primary"} disabled={busy}>
          {busy ? "Signing in…" : "Sign in"}
        </button>
      </form>
    </main>
  );
}
