import { hash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmod, mkdir } from "node:fs/promises";
import type { IncomingMessage, Server } from "node:http";
import { createServer, type Socket } from "node:net";
import { socketPath } from "../platform/sockets.ts";
import { messageOf } from "../protocol/errors.ts";
import { writeStateFile } from "../state/files.ts";
import { log } from "../telemetry/log.ts";
import type { GatewayProcess } from "./model.ts";
import { controlDir, type Registration, registryFile, runningGateways, unregister } from "./registry.ts";
import { ApiError, type ApiRequest, MAX_BODY_BYTES, OPERATOR, problem, responseTo } from "./route.ts";

/** Serves the admin API to the owner of the state folder, as HTTP on a local socket. */
export class ControlSocket {
  /** Resolves to whether it is listening and registered. */
  readonly opened: Promise<boolean>;
  /** Removes the registrations of processes that were killed. */
  private readonly sweep: Promise<unknown>;
  private readonly secret = randomBytes(32).toString("base64url");
  private readonly listener = createServer({ pauseOnConnect: true }, (connection) => void this.accept(connection));
  private readonly connections = new Set<Socket>();
  private http: Promise<Server> | undefined;
  private path: string | undefined;
  private readonly stateDir: string;
  private readonly identity: GatewayProcess;
  private readonly answer: (request: ApiRequest) => Promise<object>;

  constructor(stateDir: string, identity: GatewayProcess, answer: (request: ApiRequest) => Promise<object>) {
    this.stateDir = stateDir;
    this.identity = identity;
    this.answer = answer;
    this.opened = this.listen().then(
      () => true,
      (error) => {
        const cause = messageOf(error);
        log.warn("The control socket cannot be opened, so the local commands will not find this gateway.", { cause });
        return false;
      },
    );
    this.sweep = this.opened.then(() => runningGateways(stateDir, hasProcess));
  }

  /** Synchronous, so that it can run at exit. */
  unregister(): void {
    if (this.path) unregister(this.stateDir, { id: this.identity.id, socket: this.path });
  }

  async close(): Promise<void> {
    await this.sweep;
    this.unregister();
    for (const connection of this.connections) connection.destroy();
    await new Promise((closed) => this.listener.close(closed));
  }

  private async listen(): Promise<void> {
    const { identity, stateDir, secret } = this;
    await mkdir(controlDir(stateDir), { recursive: true, mode: 0o700 });
    await chmod(controlDir(stateDir), 0o700);
    this.path = await socketPath(controlDir(stateDir), identity.id);
    await once(this.listener.listen(this.path).unref(), "listening");
    const startedAt = new Date(identity.startedAt).toISOString();
    const entry: Registration = { version: 1, ...identity, startedAt, socket: this.path, secret };
    await writeStateFile(registryFile(stateDir, identity.id), `${JSON.stringify(entry)}\n`);
  }

  private async accept(connection: Socket): Promise<void> {
    this.connections.add(connection);
    connection.on("error", () => {}).on("close", () => this.connections.delete(connection));
    this.http ??= this.httpServer();
    (await this.http).emit("connection", connection);
    connection.resume();
  }

  /** Loaded at the first connection, which most processes never get. */
  private async httpServer(): Promise<Server> {
    // Reading the secret proves ownership, which a Windows pipe's permissions do not.
    const expected = hash("sha256", `Bearer ${this.secret}`);
    return (await import("node:http")).createServer(async (request, response) => {
      const { status, body } =
        hash("sha256", request.headers.authorization ?? "") === expected
          ? await responseTo(requestOf(request).then(this.answer))
          : problem(401, "The secret from this process's registry file is needed.");
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
  }
}

async function requestOf(request: IncomingMessage): Promise<ApiRequest> {
  const { method = "", url = "" } = request;
  let body = "";
  for await (const text of request.setEncoding("utf8")) if (body.length <= MAX_BODY_BYTES) body += text;
  if (body.length > MAX_BODY_BYTES) throw new ApiError(413, `The body is larger than ${MAX_BODY_BYTES} bytes.`);
  return { method, url, admin: OPERATOR, body };
}

function hasProcess({ pid }: Registration): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
