import { expect, test, vi } from "vitest";
import { CLIENT } from "../../src/cli/local-client.ts";
import type { Hooks } from "../../src/gateway/hooks.ts";
import { Json } from "../../src/json/json.ts";
import { Call } from "../../src/protocol/call.ts";
import { GatewayError } from "../../src/protocol/errors.ts";
import { DONE, outcomeName } from "../../src/protocol/outcome.ts";
import { Lifetime } from "../../src/upstream/lifetime.ts";
import { openCore } from "../support/core.ts";
import { defer, Sandbox, scripted } from "../support/index.ts";

/** A gateway whose only features have these hooks. */
async function withHooks(hooks: Hooks[], settings: object = {}) {
  const server = scripted({ tools: ["go"] });
  const sandbox = new Sandbox({ servers: { s: server.entry }, ...settings });
  const gateway = await openCore(
    sandbox.env.MANIFOLD_CONFIG,
    sandbox.stateDir,
    hooks.map((each) => ({ hooks: () => each, catalog: () => ({ reservedNames: ["own"] }) })),
  );
  const call = async (name = "s__go") =>
    outcomeName(await gateway.handle(new Call(CLIENT, "tools/call", Json.of({ name }))));
  return { gateway, sandbox, server, call };
}

const asking = { policy: { rules: [{ name: "ask", effect: "confirm", tools: ["s/go"] }] } };

function recording(steps: string[]): Hooks {
  const step = (name: string) => () => void steps.push(name);
  return {
    log() {
      steps.push("log");
      return step("logged");
    },
    authorize: step("authorize"),
    round(context, next) {
      steps.push("round");
      return next(context);
    },
    admit(context) {
      steps.push("admit");
      context.onEnd(step("end"));
      return undefined;
    },
    async consent() {
      steps.push("consent");
      return "agreed";
    },
    beforeSend() {
      // It also runs if the call had to wait for its server.
      if (steps.at(-1) === "consent") steps.push("beforeSend");
    },
    prepare: step("prepare"),
    send: step("send"),
    result(_context, outcome) {
      steps.push("result");
      return outcome;
    },
    tools: [{ name: "own", definition: () => Json.of({ name: "own" }), run: () => DONE }],
  };
}

test.each([
  ["a server's tool", "s__go", "ok", "log authorize round admit consent beforeSend prepare send result end logged"],
  ["a built-in tool", "own", "ok", "log admit end logged"],
  ["an unknown name", "s__nothing", "unknown_name", "log logged"],
])("a call to %s passes its phases in order, and is audited once", async (_, name, outcome, phases) => {
  const steps: string[] = [];
  const { call, sandbox, gateway } = await withHooks([recording(steps)], asking);
  expect([await call(name), steps.join(" ")]).toEqual([outcome, phases]);
  await gateway.close();
  expect(sandbox.auditedCalls()).toMatchObject([{ decision: outcome === "ok" ? "allow" : "deny" }]);
});

test("a rule that needs consent denies the call if no feature can ask for it", async () => {
  const { call, server } = await withHooks([], asking);
  expect([await call(), server.received("tools/call")]).toEqual(["denied", []]);
});

test("a refusal or a bug in any hook ends that call alone, and frees its place", async () => {
  let fault: { phase: string; error: Error } | undefined;
  const phases = ["authorize", "round", "admit", "prepare", "send", "result"];
  const hook = (phase: string) => (context, second) => {
    if (fault?.phase === phase) throw fault.error;
    return phase === "round" ? second(context) : second;
  };
  const hooks = Object.fromEntries(phases.map((phase) => [phase, hook(phase)]));
  const { call, gateway, sandbox } = await withHooks([hooks], { limits: { callsInFlight: 1 } });
  for (const phase of phases) {
    fault = { phase, error: new TypeError("a deliberate bug") };
    expect([phase, await call()]).toEqual([phase, "internal"]);
    fault = { phase, error: new GatewayError("denied", "No.") };
    expect([phase, await call()]).toEqual([phase, "denied"]);
  }
  fault = undefined;
  expect(await call()).toBe("ok");
  await gateway.close();
  expect(sandbox.auditedCalls()).toHaveLength(phases.length * 2 + 1);
});

test("a call tells each of its listeners and children that it was aborted, except those removed", () => {
  const call = new Call(CLIENT, "tools/call", Json.of({}));
  const heard: string[] = [];
  call.onAbort(() => heard.push("first"));
  call.onAbort(() => heard.push("removed"))();
  call.child("tools/call", Json.of({})).onAbort(() => heard.push("child"));
  call.abort(new GatewayError("cancelled", "Cancelled."));
  call.onAbort(() => heard.push("late"));
  expect(heard).toEqual(["first", "child", "late"]);
});

const bug = (): never => {
  throw new Error("A bug.");
};

test.each<[string, Hooks]>([
  ["admit", { admit: bug }],
  ["prepare", { prepare: bug }],
  ["send", { send: bug }],
  ["result", { result: bug }],
  ["a cleanup", { admit: (context) => void context.onEnd(bug) }],
])("a call gives up all that it holds when %s throws", async (phase, hooks) => {
  let cleanups = 0;
  const counting: Hooks = { admit: (context) => void context.onEnd(() => cleanups++) };
  const { call, gateway } = await withHooks([counting, hooks, counting], { limits: { callsInFlight: 1 } });
  const outcome = phase === "a cleanup" ? "ok" : "internal";
  expect([await call(), await call()]).toEqual([outcome, outcome]);
  expect(cleanups).toBe(phase === "admit" ? 2 : 4);
  await gateway.close();
});

test("a call that is cancelled between two rounds sends no further one", async () => {
  const busy = { name: "busy", does: { result: { resultType: "input_required", requestState: "later" } } };
  const server = scripted({ modern: true, tools: [busy] });
  const sandbox = new Sandbox({ servers: { s: server.entry } });
  const gateway = await openCore(sandbox.env.MANIFOLD_CONFIG, sandbox.stateDir, []);
  const call = new Call(CLIENT, "tools/call", Json.of({ name: "s__busy" }));
  // The gateway pauses between the rounds of a server that asks nothing.
  const pause = vi.spyOn(Lifetime.prototype, "pause").mockImplementation(async () => {
    call.abort(new GatewayError("cancelled", "Never mind."));
  });
  defer(() => pause.mockRestore());
  expect(outcomeName(await gateway.handle(call))).toBe("cancelled");
  expect(server.received("tools/call")).toHaveLength(1);
});
