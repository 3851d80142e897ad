import { identityProvider, signIn } from "../../support/identity-provider.ts";
import type { Sandbox } from "../../support/index.ts";
import { protectedServer } from "../../support/protected-server.ts";

export const CONNECT = ["remote__connect"];
export const keys = ["ann", "bob"].map((name) => ({ name, key: name }));

/** A server that wants OAuth, with a provider of its own whose refresh tokens work once. */
export async function tracker() {
  const hooks: { beforeToken?: () => Promise<unknown> } = {};
  const provider = await identityProvider({
    scopes: ["openid", "offline_access", "mcp", "write"],
    rotateRefreshToken: true,
    extraTokenClaims: async () => void (await hooks.beforeToken?.()),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ scope: "mcp write", audience, accessTokenFormat: "jwt" }),
      },
    },
  });
  const server = await protectedServer(provider);
  /** Resolves to the address that the browser is sent back to. */
  const approve = (authorization: URL, account: string) => {
    provider.user = { sub: account, groups: [] };
    return signIn(authorization);
  };
  return {
    provider,
    server,
    approve,
    hooks,
    requestsTo: (path: string) => provider.requests.filter((each) => each === path).length,
    expireTokens() {
      for (const token of server.tokens) server.revoked.add(token);
    },
    async logIn(sandbox: Sandbox, account: string, ...args: string[]) {
      const child = sandbox.begin("login", "remote", "--no-browser", ...args);
      const address = await child.until(() => /^ +(http\S+)\n/m.exec(child.stderr)?.[1]);
      await fetch(await approve(new URL(address), account));
      if ((await child.exited) !== 0) throw new Error(child.stderr);
    },
  };
}
