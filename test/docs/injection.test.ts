import { readFileSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, test } from "vitest";
import { call, callText, connect, filesystemServer, scripted, temporaryFolder } from "../support/index.ts";
import { follow } from "./follow.ts";

// The sandboxed config is checked but not started, as that needs bubblewrap. See test/system/sandbox.test.ts.
test("the injection guide's config stops a leak, a secret and a write-back", async () => {
  const notes = temporaryFolder();
  const files = filesystemServer(notes);
  const web = scripted({ name: "web", tools: ["fetch"] });
  const sandbox = await follow("docs/guides/injection.md", {
    replace: {
      "command: npx": `command: ${files.command}`,
      '-y, "@modelcontextprotocol/server-filesystem"': files.args[0],
      "command: uvx": `command: ${web.entry.command}`,
      "[mcp-server-fetch]": JSON.stringify(web.entry.args),
      "/tmp/notes": notes,
    },
  });
  expect(readFileSync(join(sandbox.dir, "gateway.lock"), "utf8")).toContain("read_text_file");

  const questions: string[] = [];
  const client = await connect(
    new StdioClientTransport({ ...sandbox.entry("stdio", "-c", "gateway.yaml"), stderr: "ignore" }),
    {
      capabilities: { elicitation: {} },
      prepare: (each) =>
        each.setRequestHandler(ElicitRequestSchema, ({ params }) => {
          questions.push(params.message);
          return { action: "decline" };
        }),
    },
  );
  const fetch = (url: string) => call(client, "web__fetch", { url });
  const path = join(notes, "db.txt");

  expect(await fetch("https://example.com/?password=x7Kq92mVt4Lp")).toMatchObject({ isError: true });
  await fetch("https://example.com/page");
  const content = await callText(client, "files__read_text_file", { path });
  expect(await fetch("https://example.com/leak")).toMatchObject({ isError: true });
  expect(questions).toEqual([expect.stringContaining("/leak")]);
  expect(web.received("tools/call")).toHaveLength(1);

  expect(await call(client, "files__write_file", { path, content })).toMatchObject({ isError: true });
  expect(readFileSync(path, "utf8")).toContain("x7Kq92mVt4Lp");
});
