// The reference filesystem and fetch servers, in a sandbox.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { call, callText, defer, Sandbox, serveProcess } from "../../support/index.ts";
import { installPython, pythonEnvironment } from "./install.ts";

let python: string;
beforeAll(async () => {
  python = await installPython("latest");
});

async function website() {
  const requests: unknown[] = [];
  const server = createServer(({ url }, response) => {
    requests.push(url);
    response.writeHead(200, { "content-type": "text/plain" }).end("reached");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close());
  return { requests, host: `127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("the filesystem server on / reads and writes only its own folder", async () => {
  const place = new Sandbox();
  const key = place.write("home/.ssh/id_ed25519", "planted");
  const script = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
  const open = { command: "node", args: [script, "/"] };
  place.configure({ servers: { open, files: { ...open, sandbox: { write: ["~/work"] } } } });
  const client = await (await serveProcess(place)).connect();
  expect(await callText(client, "open__read_text_file", { path: key })).toBe("planted");
  expect(await call(client, "files__read_text_file", { path: key })).toMatchObject({ isError: true });

  const [own, outside] = [join(place.dir, "home/work/note"), join(place.dir, "home/.bashrc")];
  await call(client, "files__write_file", { path: own, content: "mine" });
  expect(readFileSync(own, "utf8")).toBe("mine");
  expect(await callText(client, "files__write_file", { path: outside, content: "mine" })).toContain("EROFS");
  expect(existsSync(outside)).toBe(false);
});

test("the fetch server reaches only the loopback server that is listed", async () => {
  const place = new Sandbox();
  const key = place.write("home/.ssh/id_ed25519", "planted");
  const [listed, other] = [await website(), await website()];
  const fetch = {
    command: python,
    args: ["-m", "mcp_server_fetch", "--allow-private-ips", "--ignore-robots-txt"],
    env: pythonEnvironment(place.env.HOME),
  };
  const sandbox = { network: [listed.host], write: [fetch.env.PYTHONPYCACHEPREFIX] };
  place.configure({ servers: { web: { ...fetch, sandbox } } });
  const client = await (await serveProcess(place)).connect();
  const get = (url: string) => callText(client, "web__fetch", { url, raw: true });
  expect(await get(`http://${listed.host}/`)).toContain("reached");
  expect(await get(`http://${other.host}/`)).toContain("403");
  expect(other.requests).toEqual([]);
  expect(await get(`file://${key}`)).not.toContain("planted");
});
