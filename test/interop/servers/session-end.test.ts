import { join } from "node:path";
import { expect, test } from "vitest";
import { Child, callText, serve, temporaryFolder, toolNames } from "../../support/index.ts";
import { installPython, pythonEnvironment } from "./install.ts";

test("the old Python SDK survives the end of a session whose list is still being fetched", async () => {
  const args = [join(import.meta.dirname, "python/sdk_old_slow_list.py")];
  const child = new Child({ command: await installPython("old"), args, env: pythonEnvironment(temporaryFolder()) });
  const origin = await child.until(() => /running on (http:\S+)\s/.exec(child.stderr)?.[1]);
  const gateway = await serve({ servers: { real: { url: `${origin}/mcp` } } });
  await child.until(() => /^listing$/m.exec(child.stderr)?.[0]);
  // The session that was opened ahead does not suit a client with capabilities, so it is ended.
  const client = await gateway.connect({ capabilities: { elicitation: {} } });
  expect(await toolNames(client)).toEqual(["real__greet"]);
  expect(await callText(client, "real__greet")).toBe("hello");
}, 600_000);
