import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { Gateway } from "../gateway/gateway.ts";
import type { Caller } from "../protocol/client.ts";
import { ControlSocket } from "./control-socket.ts";
import { historyDir } from "./history/files.ts";
import { Recorder } from "./history/recorder.ts";
import type { GatewayProcess } from "./model.ts";
import { type AdminRoute, type ApiRequest, dispatch } from "./route.ts";

/** One gateway's admin side: its identity, routes, history and control socket. History is recorded until `close`. */
export class OwnProcess {
  readonly identity: GatewayProcess;
  readonly recorder: Recorder;
  readonly gateway: Gateway;
  readonly stateDir: string;
  readonly featureRoutes: Gateway["features"]["adminRoutes"];
  /** Makes a sign-in link, if this gateway serves the page. */
  link: (() => string) | undefined;
  /** Whether an admin, or one of `approvers`, other than this caller can sign in over HTTP, if this gateway serves the page. */
  hasHttpAdminBesides: ((caller: Caller, approvers?: readonly string[]) => boolean) | undefined;
  private socket: ControlSocket | undefined;

  constructor(gateway: Gateway) {
    const { stateDir, mode } = gateway;
    const command = mode === "command" ? "call" : mode;
    this.gateway = gateway;
    this.stateDir = stateDir;
    this.featureRoutes = gateway.features.adminRoutes;
    gateway.hasAdminBesides = (caller, approvers) => this.hasAdminBesides(caller, approvers);
    const { pid } = process;
    const id = `${pid}-${randomBytes(4).toString("hex")}`;
    const config = gateway.config.path;
    this.identity = { id, host: hostname(), pid, command, config, startedAt: Date.now() };
    this.recorder = new Recorder(gateway.metrics, { dir: historyDir(stateDir), config, process: id });
    this.recorder.start();
    process.on("exit", this.atExit);
  }

  /** Most processes are never asked anything, so the routes are loaded on demand. */
  async answer(request: ApiRequest, moreRoutes: readonly AdminRoute[] = []): Promise<object> {
    const { processRoutes } = await import("./process-routes.ts");
    return dispatch([...processRoutes(this), ...this.featureRoutes, ...moreRoutes], request);
  }

  /** Lets the local commands find this gateway. Resolves to whether that worked. */
  openControlSocket(): Promise<boolean> {
    this.socket ??= new ControlSocket(this.stateDir, this.identity, (request) => this.answer(request));
    return this.socket.opened;
  }

  /** Whether anybody other than this caller can use the admin API. */
  async hasAdminBesides(caller: Caller, approvers?: readonly string[]): Promise<boolean> {
    return Boolean(this.hasHttpAdminBesides?.(caller, approvers) || (await this.socket?.opened));
  }

  /** Call it after the gateway has closed, so that the history has its last calls. */
  async close(): Promise<void> {
    this.recorder.stop();
    await this.socket?.close();
    process.off("exit", this.atExit);
  }

  private readonly atExit = (): void => {
    this.recorder.stop();
    this.socket?.unregister();
  };
}
