import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig, loadStrictConfig } from "../../src/runtime/config.ts";
import {
  callText,
  eventually,
  reconfigure,
  reloads,
  Sandbox,
  scripted,
  serve,
  start,
  toolNames,
  transports,
} from "../support/index.ts";

function configWith(server: object, more: object = {}) {
  const sandbox = new Sandbox({ servers: { bad: server, good: { command: "x" } }, ...more });
  sandbox.write("faulty.env", "hunter2-hunter2\n");
  return sandbox.env.MANIFOLD_CONFIG;
}

const ENV = { EMPTY: "", SECRET: "hunter2-hunter2" };

test.each([
  [{ command: "x", env: { A: "${TOKEN}" } }, "TOKEN is not set"],
  [{ command: "${TOKEN}" }, "TOKEN is not set"],
  [{ command: "x", args: ["${file:absent}", "${project}"] }, "absent does not exist"],
  [{ command: "x", envFile: "absent.env" }, "absent.env does not exist"],
  [{ command: "x", envFile: "faulty.env" }, "is not NAME=value"],
  [{ command: "x", denyTools: ["${TOKEN}"] }, "TOKEN is not set"],
  [{ command: "x", readOnly: "${SECRET}" }, "must be true or false"],
  [{ command: "x", disabled: "${TOKEN}" }, "TOKEN is not set"],
  [{ url: "${EMPTY}", headers: { Authorization: "${SECRET}" } }, "must be a URL"],
  [{ url: "http://127.0.0.1:1/", headers: { Authorization: "Bearer ${input:key}" } }, "cannot prompt"],
  [{ url: "http://127.0.0.1:1/", oauth: { clientId: "${TOKEN}", clientSecret: "${SECRET}" } }, "TOKEN is not set"],
])("%j leaves nothing to launch, and is an error to a strict reading", (server, why) => {
  const path = configWith(server);
  const [bad, good] = loadConfig(path, ENV).servers;
  expect(bad.launch).toMatchObject({ command: "", args: [], unresolved: expect.stringContaining(why) });
  expect(JSON.stringify(bad.launch)).not.toContain("hunter2");
  expect(good.launch).not.toHaveProperty("unresolved");
  expect(() => loadStrictConfig(path, ENV)).toThrow(why);
});

test.each([
  [{ command: "x", env: { A: "${TOKEN}" }, alow: [] }, {}, "is not a setting"],
  [{ command: "x", env: { A: "${TOKEN}" }, required: true }, {}, "TOKEN is not set"],
  [{ command: "x", required: "${TOKEN}" }, {}, "TOKEN is not set"],
  [{ command: "x", args: "${SECRET}" }, {}, "must be a list"],
  [{ command: "x" }, { defaults: { denyTools: ["${TOKEN}"] } }, "TOKEN is not set"],
  [{ command: "x" }, { envFile: "absent.env" }, "does not exist"],
])("%j with %j still refuses the whole config", (server, more, why) => {
  expect(() => loadConfig(configWith(server, more), ENV)).toThrow(why);
});

test("a server that is down keeps its other secrets and restrictions", () => {
  const path = configWith({ command: "x", env: { A: "${TOKEN}", PASSWORD: "${SECRET}" }, denyTools: ["rm"] });
  expect(loadConfig(path, ENV).servers[0]).toMatchObject({ secrets: [ENV.SECRET], denyTools: ["rm"] });
});

test("a restriction whose file goes missing hides all of its server", async () => {
  const sandbox = new Sandbox({
    servers: { s: { ...scripted({ tools: ["a", "b"] }).entry, denyTools: ["${file:deny}"] } },
  });
  const file = sandbox.write("deny", "a");
  const client = await (await serve(sandbox)).connect();
  expect(await toolNames(client)).toEqual(["s__b"]);
  rmSync(file);
  await eventually(() => toolNames(client)).toEqual([]);
});

describe.each(transports)("over %s", (transport) => {
  test("a server whose file is missing is down and says why, until the file is there", async () => {
    const [good, bad] = [scripted({ tools: ["a"] }), scripted({ tools: ["b"] })];
    const servers = { good: good.entry, bad: { ...bad.entry, description: "${file:token}" } };
    const tests = [{ as: "local", tool: "bad/b", expect: "allow" }];
    const gateway = await start(transport, { servers, policy: { tests } });
    const client = await gateway.connect();
    expect(await toolNames(client)).toEqual(["good__a"]);
    await eventually(() => gateway.stderr).toContain("token does not exist");
    const answer = await callText(client, "bad__b").catch(String);
    expect(answer).toContain("a value in its settings is missing");
    expect(answer.includes("token does not exist")).toBe(transport === "stdio");
    expect((await gateway.sandbox.run("check")).status).toBe(2);

    gateway.sandbox.write("token", "here");
    await eventually(() => toolNames(client)).toEqual(["bad__b", "good__a"]);
    rmSync(join(gateway.sandbox.dir, "token"));
    await eventually(() => callText(client, "bad__b").catch(String)).toContain("a value in its settings is missing");
  });
});

test("a server that is down does not keep a new restriction from being taken up", async () => {
  const { entry } = scripted({ tools: ["a", "b"] });
  const bad = { command: "x", env: { A: "${NOT_SET}" } };
  const gateway = await serve({ servers: { s: entry, bad } });
  await reconfigure(gateway.sandbox, { servers: { s: { ...entry, denyTools: ["a"] }, bad } });
  expect(await toolNames(await gateway.connect())).toEqual(["s__b"]);
  expect(reloads(gateway.sandbox)).toEqual([true]);
});
