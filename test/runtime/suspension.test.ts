import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { callText, Sandbox, scriptedOver, serveProcess, temporaryFolder } from "../support/index.ts";
import { eventually } from "../support/processes.ts";

const TIMEOUT_MS = 1500;

test.skipIf(process.platform === "win32")(
  "answers that came while the gateway was suspended outlive their timeouts",
  async () => {
    const gate = join(temporaryFolder(), "gate");
    const tools = ["ready", { name: "wait", does: { until: gate } }];
    const [local, remote] = [await scriptedOver("stdio", { tools }), await scriptedOver("events", { tools })];
    const limit = `${TIMEOUT_MS}ms`;
    const servers = { a: { ...local.entry, timeout: limit }, b: { ...remote.entry, stallTimeout: limit } };
    const gateway = await serveProcess({ servers });
    const client = await gateway.connect();
    for (const name of ["a__ready", "b__ready"]) await eventually(() => callText(client, name)).toBe("scripted:ready");
    const answers = Promise.all([callText(client, "a__wait"), callText(client, "b__wait")]);
    for (const server of [local, remote]) {
      await eventually(() => server.received("tools/call").at(-1)?.raw).toContain("wait");
    }
    gateway.child.process.kill("SIGSTOP");
    writeFileSync(gate, "");
    await sleep(TIMEOUT_MS + 200);
    gateway.child.process.kill("SIGCONT");
    expect(await answers).toEqual(["scripted:wait", "scripted:wait"]);
  },
);

test.skipIf(process.platform === "win32")("status checks the audit log while a gateway is suspended", async () => {
  const sandbox = new Sandbox({ servers: {} });
  const { child } = await serveProcess(sandbox);
  await eventually(async () => (await sandbox.run("status")).stdout).toContain("All clear.");
  child.process.kill("SIGSTOP");
  const status = await sandbox.run("status", "--json").finally(() => child.process.kill("SIGCONT"));
  expect(status.json().processes).toMatchObject([{ unreachable: expect.any(String) }]);
  expect(status.stdout).not.toContain("Audit log");
});
