// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { type ClientName, Desk } from "../support/clients.ts";

async function installed(desk: Desk, client: ClientName) {
  await desk.run("init");
  const { stdout } = await desk.run("install", client, "--yes");
  return { stdout, entry: desk.servers(client).manifold };
}

function deskWithServer(env: Record<string, string> = {}) {
  const desk = new Desk(env);
  desk.give("cursor", { s: { command: "server" } });
  return desk;
}

test("PATH keeps the shell's node_modules folders, and of those that npx adds only one with a server", async () => {
  const desk = deskWithServer();
  const at = (...folders: string[]) => folders.map((folder) => join(desk.dir, folder)).join(delimiter);
  desk.write("b/node_modules/.bin/server", "");
  const own = ["tools/node_modules/.bin", "bin"];
  desk.env.PATH = at("a/node_modules/.bin", "b/node_modules/.bin", "node_modules/npm/node-gyp-bin", ...own);
  expect((await installed(desk, "cursor")).entry.env.PATH).toBe(at("b/node_modules/.bin", ...own));
});

test("an earlier entry's PATH gains only the folder that a server needs, written in full", async () => {
  const desk = deskWithServer({ PATH: [".", "node_modules/.bin", "/other"].join(delimiter) });
  desk.write("node_modules/.bin/server", "");
  desk.give("zed", { manifold: { command: "manifold", args: ["stdio"], env: { PATH: "/mine" } } });
  const { entry } = await installed(desk, "zed");
  expect(entry.env.PATH.split(delimiter)).toEqual(["/mine", join(desk.dir, "node_modules/.bin")]);
});

test("Codex waits for the gateway unless the user has said otherwise, and for as long as for its slowest server", async () => {
  const desk = new Desk();
  desk.give("codex", '[mcp_servers.s]\ncommand = "a"\nstartup_timeout_sec = 90\ntool_timeout_sec = 120');
  const { entry } = await installed(desk, "codex");
  expect(entry).toMatchObject({ required: true, startup_timeout_sec: 90 });
  expect(entry).not.toHaveProperty("tool_timeout_sec");
  desk.give("codex", desk.text("codex").replace("required = true", "required = false"));
  expect((await installed(desk, "codex")).entry.required).toBe(false);
});

test("a desktop client's entry gets the shell's proxies, CAs and state folder, and follows them at the next install", async () => {
  const network = { HTTPS_PROXY: "http://proxy.example:3128", no_proxy: ".example", XDG_STATE_HOME: "/state" };
  const desk = deskWithServer({ ...network, SSL_CERT_FILE: "ca.pem", UNRELATED: "1" });
  const { PATH, MANIFOLD_STATE_DIR, ...env } = (await installed(desk, "claude-desktop")).entry.env;
  expect(env).toEqual({ ...network, SSL_CERT_FILE: join(desk.dir, "ca.pem") });
  desk.env.HTTPS_PROXY = "http://new.example";
  expect((await installed(desk, "claude-desktop")).entry.env.HTTPS_PROXY).toBe("http://new.example");
});

test("of Node's own settings, only those for CAs and proxies are carried", async () => {
  const options = { NODE_OPTIONS: "--no-warnings --use-system-ca", NODE_TLS_REJECT_UNAUTHORIZED: "0" };
  const desk = deskWithServer({ ...options, NODE_USE_SYSTEM_CA: "1" });
  const ca = desk.write("ca.pem", "");
  desk.env.NODE_EXTRA_CA_CERTS = ca;
  const { PATH, MANIFOLD_STATE_DIR, ...env } = (await installed(desk, "cursor")).entry.env;
  expect(env).toEqual({ NODE_OPTIONS: "--use-system-ca", NODE_USE_SYSTEM_CA: "1", NODE_EXTRA_CA_CERTS: ca });
});

test("a terminal client passes on the proxy of the shell that starts it", async () => {
  const desk = deskWithServer({ HTTPS_PROXY: "http://proxy.example" });
  desk.give("codex", '[mcp_servers.manifold]\ncommand = "manifold"\nargs = ["stdio"]\nenv_vars = [{ name = "A" }]');
  expect((await installed(desk, "codex")).entry.env_vars).toEqual([{ name: "A" }, "HTTPS_PROXY"]);
  expect((await installed(desk, "gemini")).entry.env.HTTPS_PROXY).toBe("${HTTPS_PROXY}");
  expect((await installed(desk, "claude-code")).entry.env).not.toHaveProperty("HTTPS_PROXY");
});

test("a proxy's password is written to no client's file", async () => {
  const desk = deskWithServer({ HTTPS_PROXY: "http://me:hunter2@proxy.example" });
  expect((await installed(desk, "cursor")).entry.env.HTTPS_PROXY).toBe("${env:HTTPS_PROXY}");
  const { stdout } = await installed(desk, "zed");
  expect(stdout).toContain("HTTPS_PROXY holds a password");
  expect(stdout + desk.text("zed")).not.toContain("hunter2");
});
