import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect } from "vitest";
import { bearer, callText, connect, packageDir, Sandbox } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";
import { follow } from "./follow.ts";
import { LOCAL_SERVERS } from "./local-servers.ts";

posixTest("the embedding guide's program serves with its plug-in until Ctrl-C", async () => {
  // The log level makes `check` a real process: a simulated one cannot import a plug-in.
  const sandbox = new Sandbox(undefined, { MANIFOLD_LOG: "warn" });
  mkdirSync(join(sandbox.dir, "node_modules"));
  symlinkSync(packageDir(), join(sandbox.dir, "node_modules/mcp-manifold"));
  // As `npm init` writes it. Node cannot load a `.ts` plug-in in such a project.
  sandbox.write("package.json", '{ "type": "commonjs" }');
  sandbox.write("key.txt", `AKIA${"A".repeat(16)}`);
  await follow("docs/guides/embedding.md", {
    sandbox,
    replace: LOCAL_SERVERS,
    after: {
      "node main.mts": async (program) => {
        const [, url, token] = /to (\S+) .* (\S+)$/.exec(await program.firstLine()) ?? [];
        const requestInit = { headers: bearer(token) };
        const client = await connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
        expect(await callText(client, "files__read_text_file", { path: "key.txt" })).toContain("returned an AWS key");
        // The server drops the slash, so a check of the path's ending would let this through.
        expect(await callText(client, "files__write_file", { path: "test.env/", content: "" })).toContain(
          "platform team",
        );
        program.process.kill("SIGINT");
        expect(await program.exited).toBe(0);
      },
    },
  });
  expect(existsSync(join(sandbox.dir, "test.env"))).toBe(false);
});
