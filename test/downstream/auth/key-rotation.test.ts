import { expect, test } from "vitest";
import { ann, bob } from "../../support/callers.ts";
import { callText, reconfigure, Sandbox, scripted, serve } from "../../support/index.ts";
import { eventually } from "../../support/processes.ts";

const tools = [
  { name: "count", does: { count: true } },
  { name: "hang", does: { hang: true } },
];

test("two keys of one name are one caller, and removing one ends only what it opened", async () => {
  const server = scripted({ tools });
  const configWith = (...keys: string[]) => ({
    auth: { keys: keys.map((key) => ({ name: "ci", key })) },
    servers: { a: server.entry },
  });
  const gateway = await serve(configWith(ann));
  const old = await gateway.connect({ key: ann });
  expect(await callText(old, "a__count")).toBe("1");
  await reconfigure(gateway.sandbox, configWith(ann, bob));
  const fresh = await gateway.connect({ key: bob });
  expect([await callText(old, "a__count"), await callText(fresh, "a__count")]).toEqual(["2", "3"]);
  const hanging = callText(await gateway.connect({ key: ann }), "a__hang").catch(() => "cut off");
  await eventually(() => server.received("tools/call")).toHaveLength(4);
  await reconfigure(gateway.sandbox, configWith(bob));
  expect(await hanging).toBe("cut off");
  expect(await callText(fresh, "a__count")).toBe("4");
  await expect(callText(old, "a__count")).rejects.toThrow("revoked");
});

test("a key works until it expires, and is then told so", async () => {
  const keys = [
    { name: "ci", key: ann, expires: "2020-06-30" },
    { name: "ci", key: bob, expires: "2999-06-30T12:00:00+02:00" },
  ];
  const gateway = await serve({ auth: { keys }, servers: { a: scripted({ tools }).entry } });
  await expect(gateway.connect({ key: ann })).rejects.toThrow("The key has expired");
  expect(await callText(await gateway.connect({ key: bob }), "a__count")).toBe("1");
});

test.each([
  [{ name: "ci", key: bob, expires: "30/06/2027" }, "must be a date such as"],
  [{ name: "ci", key: bob, groups: ["bots"] }, "an earlier key with other groups"],
])("%j is refused", async (key, why) => {
  const sandbox = new Sandbox({ auth: { keys: [{ name: "ci", key: ann }, key] }, servers: {} });
  expect((await sandbox.run("check")).stderr).toContain(why);
});
