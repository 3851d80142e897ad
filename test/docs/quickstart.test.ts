import { expect } from "vitest";
import { Desk } from "../support/clients.ts";
import { callText } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";
import { follow } from "./follow.ts";
import { LOCAL_SERVERS } from "./local-servers.ts";

posixTest("the quickstart ends with a client that reads the note through the gateway", async () => {
  const desk = new Desk();
  await follow("docs/quickstart.md", {
    sandbox: desk,
    // The suite has built the command already, and `follow` puts it on the PATH.
    replace: { ...LOCAL_SERVERS, "npm ci": "true", "npm link": "true", "manifold install": "manifold install --yes" },
  });
  const client = await desk.launch("claude-code");
  expect(await callText(client, "files__read_text_file", { path: "quickstart.txt" })).toBe("Water the plants\n");
});
