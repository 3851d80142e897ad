import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, cpSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import {
  callText,
  defer,
  eventually,
  packageDir,
  reconfigure,
  Sandbox,
  serve,
  stdioProcess,
  temporaryFolder,
} from "../support/index.ts";

type Client = Parameters<typeof callText>[0];
const PROBE = readFileSync("test/fixtures/sandbox-probe.mjs", "utf8");

const probe = (place: Sandbox, sandbox: object, ...args: string[]) => ({
  command: "node",
  args: [place.write("home/servers/probe.mjs", PROBE), ...args],
  sandbox,
});

/** The code goes as hex, so that the sandbox is what stops it, and not the guard on the gateway's own files. */
function inside(client: Client, server = "s") {
  const run = (code: string) => callText(client, `${server}__run`, { code: Buffer.from(code).toString("hex") });
  return {
    run,
    read: (path: string) => run(`return fs.readFileSync(${JSON.stringify(path)}, "utf8")`),
    write: (path: string) => run(`fs.writeFileSync(${JSON.stringify(path)}, "new"); return "written"`),
    get: (host: string) => run(`return (await fetch("http://${host}/")).text()`),
    connect: (to: object) =>
      run(`return new Promise((resolve, reject) => {
        const socket = net.connect(${JSON.stringify(to)}).on("error", reject).on("data", resolve);
        socket.write("GET / HTTP/1.0\\r\\n\\r\\n");
      })`),
  };
}

async function site(answer: RequestListener = (_, response) => response.end("reached")) {
  const server = createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close());
  const { port } = server.address() as AddressInfo;
  return { port, host: `127.0.0.1:${port}` };
}

function processesWith(mark: string) {
  const holdsMark = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, "utf8").includes(mark);
    } catch {
      return false;
    }
  };
  return readdirSync("/proc").filter(holdsMark);
}

test("a server has its program, its folders and a temp folder, and its arguments stay text", async () => {
  const place = new Sandbox();
  const odd = `a b'$(exit 1)"*[x]`;
  const [key, note] = [place.write("home/.ssh/id", "key"), place.write(`home/${odd}/note`, "note")];
  const data = place.write("home/servers/data.txt", "data");
  const sandbox = { read: [`~/${odd}`], write: [`~/${odd}/out`, "${instanceDir}"] };
  const env = { ODD: odd, "a-b": "c", DIR: "${instanceDir}" };
  place.configure({ servers: { s: { ...probe(place, sandbox, odd, "", key), env }, bare: probe(place, {}) } });
  const client = await (await serve(place)).connect();
  const s = inside(client);
  expect(await s.run("return [process.argv.slice(2, 4), process.env.ODD, process.env['a-b']]")).toBe(
    `${odd},,${odd},c`,
  );
  expect(await s.read(note)).toBe("note");
  for (const path of [key, data, join(place.dir, "gateway.yaml")]) expect(await s.read(path)).toBe("ENOENT");
  for (const path of [note, join(place.dir, "home/x"), "/x", "/etc/x", "x"]) expect(await s.write(path)).toBe("EROFS");
  const out = join(dirname(note), "out/x");
  expect(await s.write(out)).toBe("written");
  expect(readFileSync(out, "utf8")).toBe("new");
  for (const name of ["TMPDIR", "DIR"]) {
    const file = `${await s.run(`return process.env.${name}`)}/x`;
    expect(await s.write(file)).toBe("written");
    expect(await inside(client, "bare").read(file)).toBe("ENOENT");
  }
  expect(await inside(client, "bare").read(note)).toBe("ENOENT");
});

test("the gateway's files stay hidden in a given folder, also after an editor replaces one", async () => {
  const place = new Sandbox();
  const envFile = place.write("conf/s.env", "TOKEN=1");
  const config = {
    servers: { s: { ...probe(place, { read: ["/"], write: ["."] }), envFile } },
    audit: { dir: "logs" },
  };
  place.configure(config);
  place.write("state/secrets.json", { version: 1, secrets: {} });
  const s = inside(await (await serve(place)).connect());
  expect(await s.write("other")).toBe("written");
  for (const file of ["gateway.yaml", envFile, "state/secrets.json"]) {
    expect(await s.read(file)).toMatch(/^(EACCES|ENOENT)$/);
    expect(await s.write(file)).toMatch(/^(EACCES|EROFS)$/);
  }
  expect(await s.run(`return fs.readdirSync("logs").length + fs.readdirSync("state").length`)).toBe("0");
  expect(await s.run(`fs.renameSync("conf", "moved")`)).toBe("EBUSY");
  renameSync(place.write("conf/next", "TOKEN=1"), envFile);
  await eventually(() => s.read(envFile)).toBe("EACCES");
});

test("links in a writable folder do not widen the sandbox", async () => {
  const place = new Sandbox();
  const key = place.write("home/.ssh/id", "key");
  const script = place.write("work/probe.mjs", `#!${place.dir}/work/node\n${PROBE}`);
  symlinkSync(key, join(place.dir, "work/node"));
  symlinkSync(dirname(key), join(place.dir, "work/node_modules"));
  const s = { command: "node", args: [script], sandbox: { write: ["work"] } };
  const linked = { ...s, sandbox: { write: ["work"], read: ["work/node_modules"] } };
  place.configure({ servers: { s, linked, state: { ...s, sandbox: { read: ["state"] } } } });
  const { stdout } = await place.run("doctor");
  expect(stdout).toContain("could redirect");
  expect(stdout).toContain("is part of the gateway's state");
  expect(await inside(await (await serve(place)).connect()).read(key)).toBe("ENOENT");
});

test("each server reaches its own hosts and no socket, and a reload changes them", async () => {
  const place = new Sandbox();
  const [one, two] = [await site(), await site()];
  const path = join(temporaryFolder(), "socket");
  const local = createServer((_, response) => response.end("reached")).listen(path);
  defer(() => local.close());
  const servers = {
    s: probe(place, { network: [one.host], write: [dirname(path)] }),
    t: probe(place, { network: [two.host] }),
  };
  place.configure({ servers });
  const client = await (await serve(place)).connect();
  const [s, t] = [inside(client), inside(client, "t")];
  expect([await s.get(one.host), await t.get(two.host)]).toEqual(["reached", "reached"]);
  expect([await s.get(two.host), await t.get(one.host)]).not.toContain("reached");
  expect(await s.connect({ host: "127.0.0.1", port: one.port })).toContain("200 OK");
  expect(await s.connect({ host: "127.0.0.1", port: two.port })).toBe("ECONNREFUSED");
  expect(await s.connect({ path })).toBe("EPERM");
  await reconfigure(place, { servers: { ...servers, s: servers.t } });
  await eventually(() => s.get(two.host)).toBe("reached");
  expect(await s.get(one.host)).not.toBe("reached");
});

test.each(["caller", "shared"])("with isolation: %s, a killed gateway leaves no process", async (isolation) => {
  const place = new Sandbox();
  const mark = randomUUID();
  const sandbox = { read: ["${project}"], network: [(await site()).host] };
  place.configure({ servers: { s: { ...probe(place, sandbox), isolation, env: { MARK: mark } } } });
  const note = place.write("project/note", "note");
  const entry = place.entry.bind(place);
  place.entry = (...args) => ({ ...entry(...args), cwd: dirname(note) });
  const parent = async () => {
    const client = await stdioProcess(place).connect();
    const s = inside(client);
    expect([await s.read(note), await s.read("gateway.yaml")]).toEqual(["note", "ENOENT"]);
    const count = await s.run("setInterval(() => {}, 1000); return globalThis.count = (globalThis.count ?? 0) + 1");
    return { count, pid: (client.transport as unknown as { pid: number }).pid };
  };
  const windows = [await parent(), await parent()];
  expect(windows.map(({ count }) => count)).toEqual(["1", isolation === "shared" ? "2" : "1"]);
  expect(processesWith(mark)).not.toEqual([]);
  for (const { pid } of windows) process.kill(pid, "SIGKILL");
  await eventually(() => processesWith(mark)).toEqual([]);
});

test("a server that outlives its input gets SIGTERM, and time to save", async () => {
  const place = new Sandbox();
  place.configure({ servers: { s: probe(place, { write: ["out"], network: [(await site()).host] }) } });
  const gateway = await serve(place);
  await inside(await gateway.connect()).run(`setInterval(() => {}, 1000);
    process.on("SIGTERM", () => setTimeout(() => process.exit(fs.writeFileSync("out/state", "saved")), 100))`);
  await gateway.stop();
  expect(readFileSync(join(place.dir, "out/state"), "utf8")).toBe("saved");
});

test("python -m has its module in the working folder, and not the data beside it", async () => {
  const place = new Sandbox();
  place.write("data.txt", "data");
  place.write("app/__init__.py", "");
  place.write("app/parts/__init__.py", "");
  place.write(
    "app/__main__.py",
    "import os, app.parts\nraise SystemExit(f'sees data: {os.path.exists(\"data.txt\")}')",
  );
  place.configure({ servers: { s: { command: "python3", args: ["-u", "-m", "app"], sandbox: {} } } });
  expect((await place.run("doctor")).stdout).toContain("sees data: False");
});

test("without bubblewrap, user namespaces or the package, the server does not start, and doctor says why", async () => {
  const bin = temporaryFolder();
  for (const program of ["/bin/bash", process.execPath])
    symlinkSync(program, join(bin, program.split("/").at(-1) ?? ""));
  const place = new Sandbox(undefined, { PATH: bin });
  place.configure({ servers: { s: probe(place, {}) } });
  expect(await place.run("doctor")).toMatchObject({ status: 1, stdout: expect.stringContaining("install bubblewrap") });

  const refusing = place.write("bwrap", "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1");
  chmodSync(refusing, 0o755);
  symlinkSync(refusing, join(bin, "bwrap"));
  expect((await place.run("doctor")).stdout).toContain("cannot create user namespaces");

  const copy = join(temporaryFolder(), "lib/node_modules/mcp-manifold");
  for (const name of ["dist", "package.json"]) cpSync(join(packageDir(), name), join(copy, name), { recursive: true });
  const entry = place.entry.bind(place);
  place.entry = (...args) => ({ ...entry(), args: [join(copy, "dist/manifold.js"), ...args] });
  expect((await place.run("doctor")).stdout).toContain("npm install -g @anthropic-ai/sandbox-runtime");

  const project = dirname(place.write("app/package.json", {}));
  const local = join(project, "node_modules/mcp-manifold");
  cpSync(copy, local, { recursive: true });
  place.entry = (...args) => ({ ...entry(), args: [join(local, "dist/manifold.js"), ...args] });
  expect((await place.run("doctor")).stdout).toContain(`npm install --prefix ${project} @anthropic-ai/`);
});

test("npx fetches from the configured registry alone, and the server then runs offline", async () => {
  const place = new Sandbox();
  const key = place.write("home/.ssh/id", "key");
  const other = await site();
  const postinstall = "node install.mjs";
  const manifest = { name: "probe", version: "1.0.0", bin: { probe: "probe.mjs" }, scripts: { postinstall } };
  place.write("package/package.json", manifest);
  place.write("package/probe.mjs", `#!/usr/bin/env node\n${PROBE}`);
  place.write(
    "package/install.mjs",
    `import fs from "node:fs";
    const reply = await fetch("http://${other.host}/").then((response) => response.text(), () => "");
    fs.writeFileSync("seen", String([fs.existsSync("${key}"), reply === "reached", "TOKEN" in process.env]));`,
  );
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: place.dir });
  let requests = 0;
  const registry = await site(({ url, headers }, response) => {
    requests++;
    if (headers.authorization !== "Bearer login") return response.writeHead(401).end();
    if (url === "/probe.tgz") return response.end(tarball);
    const version = { ...manifest, dist: { tarball: `http://${registry.host}/probe.tgz` } };
    response.setHeader("content-type", "application/json");
    return response.end(
      JSON.stringify({ name: "probe", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }),
    );
  });
  place.write("home/.npmrc", `registry=http://${registry.host}/\n//${registry.host}/:_authToken=login\n`);
  const env = { TOKEN: "secret", npm_config_dangerously_allow_all_scripts: "true" };
  place.configure({ servers: { s: { command: "npx", args: ["-y", "probe@latest"], env, sandbox: {} } } });

  const gateway = await serve(place);
  const s = inside(await gateway.connect());
  expect(await s.run(`return fs.readFileSync(fs.realpathSync(process.argv[1]).replace("probe.mjs", "seen"))`)).toBe(
    "false,false,false",
  );
  const fetched = requests;
  expect(await s.run("return fs.readFileSync(process.env.npm_config_userconfig)")).not.toContain("login");
  expect(await s.get(registry.host)).toBe("fetch failed");
  await gateway.stop();
  expect(await inside(await (await serve(place)).connect()).read(key)).toBe("ENOENT");
  expect(requests).toBe(fetched);
});
