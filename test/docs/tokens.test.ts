import { expect } from "vitest";
import { Desk } from "../support/clients.ts";
import { toolNames } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";
import { follow } from "./follow.ts";
import { LOCAL_SERVERS } from "./local-servers.ts";

posixTest("each setting in the tokens guide gives the model less", async () => {
  const desk = new Desk();
  const listed = async () => (await desk.run("tools")).stdout.match(/^[a-z_]+(?= )/gm)?.sort();
  await follow("docs/guides/tokens.md", {
    sandbox: desk,
    replace: { ...LOCAL_SERVERS, "manifold install": "manifold install --yes" },
    after: {
      "install cursor": async () => {
        const names = await toolNames(await desk.launch("cursor"));
        expect(new Set(names.map((name) => name.startsWith("files__read_")))).toEqual(new Set([true]));
      },
      "--search": async () =>
        expect(await listed()).toEqual(["call_read_only_tool", "call_tool", "files__read_text_file", "search_tools"]),
      "call run_code": async () =>
        expect(await listed()).toEqual(["files__read_text_file", "run_code", "search_tools"]),
    },
  });

  // A server that is given the config's own folder draws a warning.
  expect((await desk.run("doctor")).stdout).toContain("0 errors, 0 warnings.");

  desk.write("data/long.txt", "x".repeat(30_000));
  const { stdout } = await desk.run("call", "files__read_text_file", '{"path":"long.txt"}');
  expect(stdout).toContain("after 20480 of 30000 characters");
});
