import { mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { Child } from "../../support/child.ts";
import { defer } from "../../support/cleanup.ts";
import { readJsonLines, Sandbox } from "../../support/sandbox.ts";
import { scriptedProcess } from "../../support/servers.ts";
import type { Isolation } from "./isolated.ts";
import type { ModelRequest } from "./mock-model.ts";

/** Each run has a network to itself, so the port is always free. */
const PORT = 8399;
export const MODEL_URL = `http://127.0.0.1:${PORT}`;
export const REMOTE_URL = `${MODEL_URL}/mcp`;

/** With the PID namespace, whatever a client leaves running ends with it. */
const UNSHARE = ["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"];

/** A user's machine: an empty home, a project, and two servers for a client to add. */
export class Workstation extends Sandbox {
  /** The command of a server that needs 3 s to start, and that only a `node_modules` folder on PATH has. */
  readonly localServer: string[];
  readonly project = join(this.dir, "project");
  readonly #isolation: string;
  readonly #journal = join(this.dir, "model.jsonl");
  readonly #remoteJournal = join(this.dir, "remote.jsonl");

  constructor(env: Record<string, string> = {}, call: Pick<Isolation, "wanted" | "input"> = { wanted: "local__show" }) {
    super(undefined, env);
    const bin = join(this.dir, "node_modules/.bin");
    const { command, args } = scriptedProcess({
      tools: [{ name: "show", annotations: { readOnlyHint: true }, does: { echo: "env" } }],
      onStart: { sleep: 3000 },
    }).entry;
    mkdirSync(this.project);
    mkdirSync(bin, { recursive: true });
    symlinkSync(command, join(bin, "local-server"));
    this.localServer = ["local-server", ...args];
    this.env.PATH = [bin, dirname(process.execPath), "/usr/bin", "/bin"].join(delimiter);
    this.#isolation = this.write("isolation.json", {
      outside: readlinkSync("/proc/self/ns/net"),
      port: PORT,
      ...call,
      journal: this.#journal,
      remote: { tools: ["ping"], http: {}, journal: this.#remoteJournal },
    } satisfies Isolation);
  }

  override entry(...args: string[]) {
    return { ...super.entry(...args), cwd: this.project };
  }

  /** The arguments with which Node runs a program, if it finds itself in a namespace. */
  isolating(program: string, ...args: string[]) {
    return [join(import.meta.dirname, "isolated.ts"), this.#isolation, program, ...args];
  }

  /** Runs a client to its end and returns its output. Throws if it fails, or if the namespace cannot be made. */
  async runClient(program: string, ...args: string[]) {
    const isolated = [...UNSHARE, process.execPath, ...this.isolating(program, ...args)];
    const child = new Child({ command: "unshare", args: isolated, cwd: this.project, env: this.env });
    // unshare ignores gentler signals while it waits.
    defer(() => child.process.kill("SIGKILL"));
    if ((await child.exited) !== 0) throw new Error(`${args.join(" ")} failed:\n${child.stdout}\n${child.stderr}`);
    return child.stdout;
  }

  modelRequests = () => readJsonLines<ModelRequest>(this.#journal);
  remoteRequests = () => readJsonLines<{ headers: Record<string, string> }>(this.#remoteJournal);
}
