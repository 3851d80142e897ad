import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { asksForever, caller, waiting } from "../support/approvals.ts";
import {
  answering,
  call,
  callText,
  post,
  type RawHttpClient,
  readText,
  round,
  rpc,
  scripted,
  serve,
  start,
  stdio,
  temporaryFolder,
  textOf,
  toolNames,
  transports,
} from "../support/index.ts";
import { peerOf } from "../support/peer.ts";
import { posixTest } from "../support/posix.ts";
import { eventually, reconfigure } from "../support/reload.ts";

function gate() {
  const path = join(temporaryFolder(), "gate");
  return { path, open: () => writeFileSync(path, "") };
}

function isRunning(pid: number) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

const counter = { name: "count", does: { count: true } };

describe.each(transports)("over %s, a reload", (transport) => {
  test("restarts only the edited server, whose open calls finish first", async () => {
    const { path, open } = gate();
    const edited = scripted({ tools: [counter, { name: "slow", does: { until: path } }] });
    const other = scripted({ tools: [counter, "extra"] }).entry;
    const gateway = await start(transport, { servers: { edited: edited.entry, other } });
    const client = await gateway.connect();
    const counts = async () => [await callText(client, "edited__count"), await callText(client, "other__count")];
    expect(await counts()).toEqual(["1", "1"]);
    const slow = callText(client, "edited__slow");
    await eventually(() => edited.received("tools/call")).toHaveLength(2);
    await reconfigure(gateway.sandbox, {
      servers: { edited: { ...edited.entry, env: { NEW: "1" } }, other: { ...other, denyTools: ["extra"] } },
    });
    expect(await counts()).toEqual(["1", "2"]);
    await expect(call(client, "other__extra")).rejects.toThrow("Unknown tool");
    open();
    expect(await slow).toBe("scripted:slow");
    await eventually(() => isRunning(edited.received()[0]?.pid as number)).toBe(false);
  });

  test.each(["legacy", "modern"] as const)("announces an added or removed server once to a %s client", async (era) => {
    const [a, b] = [scripted({ tools: ["t"] }).entry, scripted({ tools: ["t"] }).entry];
    const gateway = await start(transport, { servers: { a } });
    const peer = await peerOf(era, gateway);
    const announced = () => peer.heard("notifications/tools/list_changed");
    expect(await peer.list("tools")).toEqual(["a__t"]);
    await reconfigure(gateway.sandbox, { servers: { a, b } });
    await eventually(announced).toHaveLength(1);
    expect(await peer.list("tools")).toEqual(["a__t", "b__t"]);
    await reconfigure(gateway.sandbox, { servers: { b } });
    await eventually(announced).toHaveLength(2);
    await reconfigure(gateway.sandbox, { servers: { b: { ...b, timeout: "1m" } } });
    expect(await peer.list("tools")).toEqual(["b__t"]);
    expect(announced()).toHaveLength(2);
  });

  test("refuses a call that was waiting for its server when its tool was denied", async () => {
    const { path, open } = gate();
    const { entry, received } = scripted({ tools: ["t"] });
    const gateway = await start(transport, { servers: { s: entry } });
    const client = await gateway.connect();
    await toolNames(client);
    const slow = scripted({ tools: ["t"], onStart: { until: path } });
    await reconfigure(gateway.sandbox, { servers: { s: slow.entry } });
    const waiting = call(client, "s__t").catch(String);
    await eventually(() => gateway.sandbox.auditedCalls()).toHaveLength(1);
    await reconfigure(gateway.sandbox, { servers: { s: { ...slow.entry, denyTools: ["t"] } } });
    open();
    expect(await waiting).toContain("Unknown tool");
    expect([...received("tools/call"), ...slow.received("tools/call")]).toEqual([]);
  });

  test("serves healthy servers' tools, lists and resources while a new one hangs at start", async () => {
    const healthy = scripted({ tools: ["t"], resources: ["note://a"] }).entry;
    const limits = { firstList: "1h" };
    const gateway = await start(transport, { servers: { healthy }, limits });
    const client = await gateway.connect();
    await toolNames(client);
    const hung = { ...scripted({ onStart: { sleep: 60_000 } }).entry, startTimeout: "1h" };
    await reconfigure(gateway.sandbox, { servers: { hung, healthy }, limits });
    expect(await callText(client, "healthy__t")).toBe("scripted:t");
    expect(await toolNames(client)).toEqual(["healthy__t"]);
    expect(await readText(client, "note://a")).toBe("scripted:note://a");
  });

  test("ends the subscriptions that it denies, and leaves the others alone", async () => {
    const on = { "resources/subscribe": { result: {} }, "resources/unsubscribe": { result: {} } };
    const capabilities = { resources: { subscribe: true } };
    const { entry, received } = scripted({ resources: ["note://a", "note://b"], capabilities, on });
    const gateway = await start(transport, { servers: { s: entry } });
    const client = await gateway.connect();
    for (const uri of ["note://a", "note://b"]) await client.subscribeResource({ uri });
    const ended = () => received("resources/unsubscribe").map(({ params }) => params?.uri);
    await reconfigure(gateway.sandbox, { servers: { s: { ...entry, denyResources: ["note://b"] } } });
    await eventually(ended).toEqual(["note://b"]);
    expect(received("resources/subscribe")).toHaveLength(2);
    await client.unsubscribeResource({ uri: "note://a" });
    await eventually(ended).toEqual(["note://b", "note://a"]);
  });
});

test("a call that waits for an admin while its caller is idle still meets a reload's rules", async () => {
  const { entry, received } = scripted({ tools: ["denied", "allowed"] });
  const approve = { name: "sign-off", effect: "approve", tools: ["s/*"] };
  const config = (...rules: object[]) => ({
    servers: { s: entry },
    policy: { rules },
    limits: { instanceIdle: "100ms" },
  });
  const gateway = await serve(config(approve));
  const answers = Promise.all(["s__denied", "s__allowed"].map((name) => round(gateway, "tools/call", { name })));
  const approvals = await waiting(gateway.sandbox, 2);
  await eventually(() => received().some(({ pid }) => isRunning(pid))).toBe(false);
  // Several sweeps, of which the second could forget the caller.
  await delay(100);
  await reconfigure(gateway.sandbox, config(approve, { name: "no", effect: "deny", tools: ["s/denied"] }));
  await Promise.all(approvals.map(({ id }) => gateway.sandbox.run("approvals", "approve", id)));
  const [denied, allowed] = await answers;
  expect(denied?.error?.message).toContain("Unknown tool");
  expect(textOf(allowed?.result)).toBe("scripted:allowed");
});

posixTest.each([
  ["restarted by a reload finishes on the old process", "limits.rounds", 2],
  ["killed does not start over", "The outcome is unknown", 1],
])("between two rounds, a call to a modern server that is %s", async (title, told, rounds) => {
  const { entry, received } = scripted({ modern: true, tools: [asksForever] });
  const config = (env = {}) => ({ servers: { s: { ...entry, env } }, limits: { rounds: 1 } });
  const gateway = stdio(config());
  const answer = async () => {
    const greetings = received("server/discover").length;
    if (title.startsWith("killed")) process.kill(received("tools/call")[0]?.pid as number);
    else await reconfigure(gateway.sandbox, config({ NEW: "1" }));
    await eventually(() => received("server/discover").length).toBeGreaterThan(greetings);
    return "accept" as const;
  };
  expect(await (await caller("legacy", gateway, { answer }))("s__asks")).toContain(told);
  const calls = received("tools/call");
  expect(calls.map(({ pid }) => pid)).toEqual(Array(rounds).fill(calls[0]?.pid));
});

test("redaction that is turned on while a call waits for a person applies to its result", async () => {
  const servers = { s: scripted({ tools: [{ name: "t", does: { text: "EMP-123456" } }] }).entry };
  const rules = [{ name: "ask", effect: "confirm", tools: ["s/t"] }];
  const gateway = stdio({ servers, policy: { rules } });
  const answer = async () => {
    await reconfigure(gateway.sandbox, { servers, policy: { rules, redactResults: [{ pattern: "EMP-[0-9]+" }] } });
    return "accept" as const;
  };
  expect(await (await caller("legacy", gateway, { answer }))("s__t")).toBe("[REDACTED][by-gateway]");
});

posixTest("a call whose instance a reload replaces while it waits for a person is told to call again", async () => {
  const { entry } = scripted({ tools: ["t"] });
  const policy = { rules: [{ name: "ask", effect: "confirm", tools: ["s/t"] }] };
  const gateway = stdio({ servers: { s: entry }, policy });
  const answer = async () => {
    await reconfigure(gateway.sandbox, { servers: { s: { ...entry, roots: ["/srv"] } }, policy });
    return "accept" as const;
  };
  expect(await (await caller("legacy", gateway, { answer }))("s__t")).toContain("Call again");
});

const key = (name: string, groups: string[] = []) => ({ name, key: `${name}-key-4f9c2b7e81d6a3059e7b1c44`, groups });

test.each(["tool is denied", "key is revoked"])("a parked call is given up when its %s", async (change) => {
  const { entry, received } = scripted({ tools: [{ name: "ask", does: { elicit: 1 } }] });
  const [ann, bob] = [key("ann"), key("bob")];
  const gateway = await serve({ servers: { s: entry }, auth: { keys: [ann, bob] } });
  const ask = (more = {}) => round(gateway, "tools/call", { name: "s__ask", arguments: { tag: "a" }, ...more }, ann);
  const first = await ask();
  await reconfigure(gateway.sandbox, {
    servers: { s: { ...entry, denyTools: change === "tool is denied" ? ["ask"] : [] } },
    auth: { keys: change === "key is revoked" ? [bob] : [ann, bob] },
  });
  await eventually(() => received("notifications/cancelled")).toHaveLength(1);
  expect((await ask(answering(first))).error).toBeDefined();
});

test("revoked and regrouped keys lose their streams, and a regrouped key goes on with its session", async () => {
  const keys = [key("revoked"), key("regrouped"), key("kept")];
  const gateway = await serve({ servers: {}, auth: { keys } });
  const sessions = (await Promise.all(keys.map((each) => gateway.raw(each)))) as RawHttpClient[];
  const cut: number[] = [];
  for (const [index, { headers }] of sessions.entries()) {
    const stream = await fetch(gateway.url, { headers: { ...headers, accept: "text/event-stream" } });
    stream.text().catch(() => cut.push(index));
  }
  await reconfigure(gateway.sandbox, { servers: {}, auth: { keys: [key("regrouped", ["new"]), key("kept")] } });
  await eventually(() => cut.toSorted()).toEqual([0, 1]);
  const pings = await Promise.all(sessions.map(({ headers }) => post(gateway.url, rpc(1, "ping"), headers)));
  expect(pings.map(({ status }) => status)).toEqual([401, 200, 200]);
});
