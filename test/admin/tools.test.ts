import { expect, test } from "vitest";
import { adminOf } from "../support/admin-api.ts";
import { eventually, Sandbox, scripted, serve, toolNames } from "../support/index.ts";

const reads = (name: string) => ({ name, annotations: { readOnlyHint: true } });
const config = () => ({
  servers: {
    a: { ...scripted({ tools: ["open", "denied", "staff", "pay"] }).entry, denyTools: ["denied"] },
    b: {
      ...scripted({ tools: [reads("read"), reads("other"), "write"] }).entry,
      allowTools: ["read", "write"],
      readOnly: true,
    },
  },
  policy: {
    rules: [
      { name: "staff-only", effect: "deny", except: ["group:staff"], tools: ["a/staff"] },
      { name: "sign-off", effect: "approve", tools: ["a/pay"], approvers: ["key:admin", "group:finance"] },
    ],
  },
  profiles: { small: { tools: ["b/*"] }, lean: { discovery: "search", alwaysList: ["a/open"] } },
});

test("each tool says what hides it, and the rest is what that caller is listed", async () => {
  const gateway = await serve(config());
  const listed = await toolNames(await gateway.connect());
  const admin = await adminOf(gateway);
  const tools = async (query = {}) => (await admin.ask("GET /api/tools", query)).tools ?? [];
  const counted = async (query = {}) => (await tools(query)).filter(({ tokens }) => tokens > 0).map(({ name }) => name);
  await eventually(counted).toEqual(listed);
  expect(Object.fromEntries((await tools()).map(({ tool, hiddenBy }) => [tool, hiddenBy]))).toEqual({
    denied: "denyTools",
    staff: "rule staff-only",
    other: "allowTools",
    write: "readOnly",
  });
  expect((await tools({ profile: "small" }))[0]).toMatchObject({ tool: "open", hiddenBy: "profile small" });
  expect((await tools({ q: "hidden by readonly" })).map(({ tool }) => tool)).toEqual(["write"]);

  const { servers } = await admin.ask("GET /api/servers");
  for (const query of [{ as: "user:ann,group:staff" }, { as: "local", profile: "lean" }]) {
    const flags = Object.entries(query).flatMap(([name, value]) => [`--${name}`, value]);
    const { tools } = JSON.parse((await gateway.sandbox.run("tools", "--json", ...flags)).stdout);
    expect(await counted(query)).toEqual(tools.map(({ name }: { name: string }) => name));
  }
  expect((await admin.ask("GET /api/servers")).servers.map(({ instances }) => instances)).toEqual(
    servers.map(({ instances }) => instances),
  );
  const [builtIn] = await tools({ profile: "lean" });
  expect((await admin.ask("GET /api/tool", { ...builtIn, profile: "lean" })).definition).toContain("search_tools");
  expect(await admin.send("GET /api/tools", { as: "ann" })).toMatchObject({
    status: 400,
    body: expect.stringContaining("key:NAME"),
  });
});

test("explain names a rule's approvers", async () => {
  const { stdout } = await new Sandbox(config()).run("explain", "a__pay");
  expect(stdout).toMatch(/Approvers +key:admin or group:finance, for sign-off/);
});
