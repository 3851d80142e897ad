import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { caller } from "../../support/approvals.ts";
import { callText, scripted, serve, stdio, temporaryFolder } from "../../support/index.ts";
import { eventually, reconfigure } from "../../support/reload.ts";

const marks = { private: ["s/read"] };
const guard = { name: "no-leaks", effect: "confirm", tools: ["s/*"], when: '"private" in seen' };

test("a call that is open when a reload marks its tool sets the mark with its result", async () => {
  const gate = join(temporaryFolder(), "gate");
  const s = scripted({ tools: [{ name: "read", does: { until: gate } }, "send"] });
  const servers = { s: s.entry };
  const gateway = await serve({ servers });
  const client = await gateway.connect();
  const reading = callText(client, "s__read");
  await eventually(() => s.received("tools/call")).toHaveLength(1);
  await reconfigure(gateway.sandbox, { servers, policy: { marks, rules: [{ ...guard, effect: "deny" }] } });
  writeFileSync(gate, "");
  await reading;
  expect(await callText(client, "s__send")).toContain("private (s/read)");
});

test("a confirmation that another rule asks for too still tells of the marks", async () => {
  const rules = [
    { name: "always", effect: "confirm", tools: ["s/send"], message: "This sends mail." },
    { ...guard, message: "It may leak." },
  ];
  const asked: string[] = [];
  const gateway = stdio({ servers: { s: scripted({ tools: ["read", "send"] }).entry }, policy: { marks, rules } });
  const call = await caller("legacy", gateway, { answer: (message) => asked.push(message) && "accept" });
  await call("s__read");
  await call("s__send");
  expect(asked).toEqual([expect.stringMatching(/This sends mail\. It may leak\. .*private \(s\/read\)/)]);
});

test("a call's own mark does not break its later rounds", async () => {
  const params = { message: "More?", requestedSchema: { type: "object", properties: {} } };
  const inputRequests = { q: { method: "elicitation/create", params } };
  const result = { resultType: "input_required", requestState: "the server's", inputRequests };
  const s = scripted({ modern: true, tools: [{ name: "read", does: { result } }] });
  const gateway = await serve({ servers: { s: s.entry }, policy: { marks, rules: [guard] } });
  const call = await caller("modern", gateway, { answer: () => "accept" });
  // The server asks for ever, so the call ends at a limit on rounds.
  expect(await call("s__read").catch(String)).not.toContain("were not issued");
  expect(s.received("tools/call").length).toBeGreaterThan(1);
});

test("hasSecret looks into an optional argument", async () => {
  const rules = [{ name: "no-secrets", effect: "deny", tools: ["s/*"], when: "hasSecret(args.?body)" }];
  const client = await stdio({ servers: { s: scripted({ tools: ["send"] }).entry }, policy: { rules } }).connect();
  const body = `ghp_${"a1B2c3D4e5".repeat(4).slice(0, 36)}`;
  expect(await callText(client, "s__send", { body })).toContain("looks like a credential");
  expect(await callText(client, "s__send", { body: "Hello" })).toBe("scripted:send");
  expect(await callText(client, "s__send")).toBe("scripted:send");
});
