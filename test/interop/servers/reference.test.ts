// The reference servers from PyPI, which have stdio alone.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { beforeAll, describe, test } from "vitest";
import { defer, serve, temporaryFolder } from "../../support/index.ts";
import { ERAS } from "./clients.ts";
import { expectSameOutcomes, type Probe, prompt, SERVER, tool } from "./compare.ts";
import { installPython, pythonEnvironment } from "./install.ts";

let python: string;
beforeAll(async () => {
  python = await installPython("latest");
});

function repository(env: Record<string, string>) {
  const cwd = temporaryFolder();
  const identity = ["-c", "user.name=Zoë", "-c", "user.email=zoe@example.com"];
  const git = (...args: string[]) => execFileSync("git", [...identity, ...args], { cwd, env });
  git("init", "--initial-branch=main");
  writeFileSync(join(cwd, "notes.txt"), "first\n");
  git("add", ".");
  git("commit", "--message=Begin");
  writeFileSync(join(cwd, "staged.txt"), "Grüße\n");
  git("add", ".");
  writeFileSync(join(cwd, "notes.txt"), "first\n世界\n");
  return cwd;
}

async function website() {
  const page = `<html><head><title>Page</title></head><body><h1>Grüße</h1><p>${"Some words. ".repeat(50)}</p></body></html>`;
  const pages: Record<string, string> = { "/page": page, "/robots.txt": "User-agent: *\nDisallow: /private\n" };
  const server = createServer(({ url = "" }, response) => {
    response.writeHead(url in pages ? 200 : 404, { "content-type": "text/html; charset=utf-8" }).end(pages[url]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

describe.each(ERAS)("a %s client gets the same through the gateway as directly", (era) => {
  async function compare(args: string[], env: Record<string, string>, probes: Probe[]) {
    const entry = { command: python, args: ["-m", ...args], env };
    const gateway = await serve({ servers: { [SERVER]: entry } });
    await expectSameOutcomes({ era, entry, gateway, negotiation: "auto" }, () => probes);
  }

  test("from the git server", async () => {
    const env = { ...pythonEnvironment(temporaryFolder()), PATH: process.env.PATH ?? "", GIT_CONFIG_NOSYSTEM: "1" };
    const repo_path = repository(env);
    // Not git_log or git_show, which need Git 2.42.
    await compare(["mcp_server_git", "--repository", repo_path], env, [
      { method: "tools/list", shows: "git_status" },
      tool("git_status", { repo_path }, "notes.txt"),
      tool("git_diff_unstaged", { repo_path }, "+世界"),
      tool("git_diff_staged", { repo_path }, "+Grüße"),
      tool("git_checkout", { repo_path, branch_name: "missing" }, '"isError":true'),
      tool("git_branch", { repo_path, branch_type: "local" }, "main"),
      tool("git_status", {}, '"isError":true'),
    ]);
  });

  test("from the fetch server", async () => {
    const home = temporaryFolder();
    const origin = await website();
    const url = `${origin}/page`;
    // Were Node on its PATH, it would run `npm install` at the first page.
    await compare(["mcp_server_fetch", "--allow-private-ips"], { ...pythonEnvironment(home), PATH: home }, [
      { method: "tools/list", shows: "max_length" },
      { method: "prompts/list", shows: "url" },
      tool("fetch", { url }, "# Grüße"),
      tool("fetch", { url, raw: true, max_length: 60 }, "<html>"),
      tool("fetch", { url: `${origin}/missing` }, "404"),
      tool("fetch", { url: `${origin}/private` }, "robots.txt"),
      prompt("fetch", { url }, "# Grüße"),
      prompt("fetch", {}, '"error"'),
    ]);
  });

  test("from the time server", async () => {
    // Results hold today's date, so take a zone in which midnight is hours away.
    const source_timezone = new Date().getUTCHours() % 12 < 6 ? "Etc/GMT-3" : "Etc/GMT+3";
    const conversion = { source_timezone, time: "12:00", target_timezone: "Asia/Kathmandu" };
    await compare(["mcp_server_time", "--local-timezone", "UTC"], pythonEnvironment(temporaryFolder()), [
      { method: "tools/list", shows: "get_current_time" },
      tool("convert_time", conversion, "+05:45"),
      tool("convert_time", { ...conversion, time: "noon" }, "Invalid time"),
      tool("get_current_time", { timezone: "Nowhere/Land" }, "Invalid timezone"),
    ]);
  });
});
