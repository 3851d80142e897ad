import { expect, test } from "vitest";
import { ann, auth, bob } from "../../support/callers.ts";
import { callText, round, scripted, serve, textOf } from "../../support/index.ts";
import { eventually } from "../../support/processes.ts";

const cat = "cat-key-1b8d3f60a7c9e2541d0f8a77";
const three = { keys: [...auth.keys, { name: "cat", key: cat }] };
const counter = () => ({ ...scripted({ tools: [{ name: "count", does: { count: true } }] }).entry, start: "lazy" });

test("at limits.instances, the caller who left first makes room", async () => {
  const gateway = await serve({ auth: three, limits: { instances: 2 }, servers: { a: counter() } });
  const count = async (key: string) =>
    textOf((await round(gateway, "tools/call", { name: "a__count" }, { key })).result);
  const counts: string[] = [];
  for (const key of [ann, bob, ann, cat, ann, bob]) counts.push(await count(key));
  expect(counts).toEqual(["1", "1", "2", "1", "3", "1"]);
});

test("a session that was left without being ended makes room, and one that is connected does not", async () => {
  const gateway = await serve({ auth, limits: { instances: 1 }, servers: { a: counter() } });
  const [first, second] = [await gateway.connect({ key: ann }), await gateway.connect({ key: bob })];
  expect(await callText(first, "a__count")).toBe("1");
  expect(await callText(second, "a__count")).toContain("limits.instances (1)");
  await first.close();
  await eventually(() => callText(second, "a__count")).toBe("1");
});

test("one caller may use every instance, but only until another needs one", async () => {
  const servers = { a: { ...counter(), isolation: "session" } };
  const gateway = await serve({ auth, limits: { instances: 4 }, servers });
  const inNewSession = async (key: string) => callText(await gateway.connect({ key }), "a__count");
  const answers: string[] = [];
  for (const key of [ann, ann, ann, ann, ann, bob, bob, bob]) answers.push(await inNewSession(key));
  const refused = expect.stringContaining("limits.instances (4)");
  expect(answers).toEqual(["1", "1", "1", "1", refused, "1", "1", refused]);
});

test("a caller's own instance makes room before an older one that is shared", async () => {
  const servers = { all: { ...counter(), isolation: "shared" }, own: counter() };
  const gateway = await serve({ auth, limits: { instances: 2 }, servers });
  const count = async (name: string, key: string) =>
    textOf((await round(gateway, "tools/call", { name }, { key })).result);
  await count("all__count", ann);
  await count("own__count", ann);
  expect(await count("own__count", bob)).toBe("1");
  expect(await count("all__count", bob)).toBe("2");
});
