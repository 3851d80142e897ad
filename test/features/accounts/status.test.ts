import { expect, test } from "vitest";
import { eventually, toolNames } from "../../support/index.ts";
import { serveWithSignIn } from "../../support/sign-in.ts";
import { CONNECT, tracker } from "./support.ts";

test("a server at which nobody has linked an account yet is not down", async () => {
  const { server } = await tracker();
  const site = await serveWithSignIn({ servers: { remote: { url: server.url } } });
  const { accessToken: key } = await site.signIn("ann");
  const client = await site.backends[0].connect({ key });
  await eventually(() => toolNames(client)).toEqual(CONNECT);
  const { stdout } = await site.sandbox.run("status");
  expect(stdout).toMatch(/^remote +idle/m);
  expect(stdout).not.toContain("Server down");
});
