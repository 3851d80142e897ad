import { expect, test } from "vitest";
import { callText, scripted } from "../../../support/index.ts";
import { serveWithSignIn } from "../../../support/sign-in.ts";

test("people sign in though the provider refuses the gateway's client a scope that it offers", async () => {
  const site = await serveWithSignIn({ servers: { s: scripted({ tools: ["work"] }).entry } });
  const client = await site.idp.provider.Client.find("gateway");
  client.scope = "openid email profile offline_access";
  site.idp.provider.Client.find = async () => client;
  const refused: string[] = [];
  site.idp.provider.on("authorization.error", (_, { error }) => refused.push(error));
  const { accessToken } = await site.signIn("ann");
  expect(await callText(await site.gateway.connect({ key: accessToken }), "s__work")).toBe("scripted:work");
  expect(refused).toEqual(["invalid_scope"]);
});
