import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { defer } from "../support/cleanup.ts";
import { type Child, Sandbox } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { follow } from "./follow.ts";

const FILESYSTEM = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"));

const listening = (command: Child) => command.until(() => /http:\S+\/mcp/.exec(command.stdout)?.[0]);
const prints = (pattern: RegExp) => (command: Child) => expect(command.stdout).toMatch(pattern);

test("the guide to operating finds who wrote a file, proves the log intact, and gets metrics and traces", async () => {
  let spans = "";
  const collector = createServer(async (request, response) => {
    spans += await text(request);
    response.end();
  }).listen(0, "127.0.0.1");
  await once(collector, "listening");
  defer(() => collector[Symbol.asyncDispose]());
  const port = await freePort();
  const sandbox = new Sandbox();
  const read = (name: string) => readFileSync(join(sandbox.dir, name), "utf8");

  await follow("docs/guides/operate.md", {
    sandbox,
    replace: {
      "command: npx": "command: node",
      '-y, "@modelcontextprotocol/server-filesystem"': JSON.stringify(FILESYSTEM),
      "demo --traffic": "demo --traffic --port 0",
      "manifold serve": `manifold serve --port ${port}`,
      ":8931": `:${port}`,
      ":4318": `:${(collector.address() as AddressInfo).port}`,
    },
    after: {
      "manifold demo": (demo) => listening(demo).then(() => demo.process.kill("SIGKILL")),
      "manifold serve": listening,
      "--links": prints(/#code=/),
      "manifold stats": prints(/files\/write_file +1 /),
      "manifold logs": prints(/\| Secure MCP Filesystem Server/),
      "manifold restart": prints(/restarted/),
      "--decision deny": prints(/local +files\/move_file +deny/),
      "--arguments": prints(/local +files\/write_file +allow/),
    },
  });
  expect(spans).toContain("tools/call files__list_allowed_directories");

  const [job] = parse(read("prometheus.yml")).scrape_configs;
  const origin = `http://${job.static_configs[0].targets[0]}`;
  const headers = { authorization: `Bearer ${read(job.authorization.credentials_file).trim()}` };
  const metrics = async () => (await fetch(`${origin}/metrics`, { headers })).text();
  expect(await metrics()).toContain("manifold_config_last_reload_successful 1");
  expect((await fetch(`${origin}/readyz`)).status).toBe(200);

  const files = readdirSync(join(sandbox.dir, "audit")).map((name) => join("audit", name));
  const file = files.find((name) => read(name).includes("plan.txt")) as string;
  sandbox.write(file, read(file).replace("plan.txt", "memo.txt"));
  const verified = await sandbox.run("audit", "verify");
  expect(verified).toMatchObject({ status: 1, stdout: expect.stringContaining("The hash does not match") });

  // Without -c, the key comes from the running gateway's config.
  expect(await sandbox.run("status")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("The hash does not match"),
  });

  sandbox.write("gateway.yaml", `${read("gateway.yaml")}mistake: true\n`);
  await expect.poll(metrics).toContain("manifold_config_last_reload_successful 0");

  sandbox.write("gateway.yaml", read("gateway.yaml").replace("file:audit.key", "UNSET"));
  expect(await sandbox.run("status")).toMatchObject({ status: 0, stdout: expect.stringContaining("Not checked") });
});
