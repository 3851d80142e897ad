import { expect, test } from "vitest";
import { callText, scripted } from "../../../support/index.ts";
import { serveWithSignIn } from "../../../support/sign-in.ts";

test("a person signs in and calls", async () => {
  const site = await serveWithSignIn({ servers: { s: scripted({ tools: ["say"] }).entry } }, { prefix: "/gw" });
  const alice = await site.signIn("alice");
  expect(await callText(await site.gateway.connect({ key: alice.accessToken }), "s__say")).toBeTruthy();
});
