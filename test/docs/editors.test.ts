import { chmodSync, existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect } from "vitest";
import { browserOpener } from "../../src/platform/programs.ts";
import { Desk } from "../support/clients.ts";
import { identityProvider, signIn } from "../support/identity-provider.ts";
import { callText, connect, toolNames } from "../support/index.ts";
import { posixTest } from "../support/posix.ts";
import { protectedServer, serveJson } from "../support/protected-server.ts";
import { follow } from "./follow.ts";
import { LOCAL_SERVERS, scriptOf } from "./local-servers.ts";

/** Puts a browser on the PATH whose user signs in and consents. */
async function installBrowser(desk: Desk) {
  const browser = await serveJson(async (request) => {
    const redirect = await fetch(await text(request), { redirect: "manual" });
    await fetch(await signIn(new URL(redirect.headers.get("location") ?? "")));
    return [204];
  });
  const script = `#!/usr/bin/env node\nfetch("${browser}", { method: "POST", body: process.argv[2] });\n`;
  chmodSync(desk.write(`bin/${browserOpener()}`, script), 0o755);
}

const openWindow = (desk: Desk, cwd: string) =>
  connect(
    new StdioClientTransport({ ...desk.entry("stdio", "-c", join(desk.dir, "gateway.yaml")), cwd, stderr: "ignore" }),
  );

posixTest("the editors guide moves three clients to one entry, and adds a secret and a login", async () => {
  const desk = new Desk({ MANIFOLD_KEYCHAIN: "off" });
  const notes = dirname(desk.write("notes/todo.txt", "Water the plants"));
  const files = { command: "node", args: [scriptOf("server-filesystem"), notes] };
  desk.give("claude-code", { files });
  desk.give("cursor", { files });
  desk.give("codex", `[mcp_servers.files]\ncommand = "node"\nargs = ${JSON.stringify(files.args)}\n`);
  await installBrowser(desk);
  const idp = await identityProvider({
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        enabled: true,
        getResourceServerInfo: (_, audience) => ({ scope: "mcp", audience, accessTokenFormat: "jwt" }),
      },
    },
  });
  const [wiki, tracker] = [await protectedServer(idp), await protectedServer(idp)];
  const token = await idp.token({ aud: wiki.url });

  await follow("docs/guides/editors.md", {
    sandbox: desk,
    replace: {
      ...LOCAL_SERVERS,
      "manifold install": "manifold install --yes",
      // The sandbox lies above its home folder, so it is no project.
      "manifold tools": "cd notes && manifold tools -c ../gateway.yaml",
      "manifold secret set": `echo ${token} | manifold secret set`,
      "https://wiki.example.com/mcp": wiki.url,
      "https://tracker.example.com/mcp": tracker.url,
    },
    after: {
      "install codex": () => {
        for (const client of ["claude-code", "cursor", "codex"] as const) {
          expect(Object.keys(desk.servers(client))).toEqual(["manifold"]);
        }
      },
      "--undo": () => expect(desk.servers("cursor")).toEqual({ files }),
      "disable memory": () => expect(desk.gateway().servers.memory.disabled).toBe(true),
      "remove memory": () => expect(Object.keys(desk.gateway().servers)).toEqual(["files"]),
      "manifold login": async () => {
        const client = await desk.launch("claude-code");
        expect(await callText(client, "files__read_text_file", { path: join(notes, "todo.txt") })).toContain("plants");
        expect(await callText(client, "wiki__whoami")).toBe("alice");
        expect(await callText(client, "tracker__whoami")).toBe("alice");
        expect(JSON.stringify(desk.gateway())).not.toContain(token);
      },
      "manifold tools": async ({ stdout }) => {
        expect(stdout).toContain("files__");
        expect(stdout).not.toContain("memory__");
        const shop = dirname(desk.write("home/work/shop/README.md", ""));
        const window = await openWindow(desk, shop);
        expect(await toolNames(window)).toContain("memory__read_graph");
        expect(await callText(window, "files__list_allowed_directories")).toContain(shop);
      },
    },
  });

  const sharing = await openWindow(desk, desk.dir);
  expect(await callText(sharing, "memory__read_graph")).toContain("entities");
  expect(existsSync(join(desk.stateDir, "host"))).toBe(true);
});
