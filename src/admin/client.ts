import { Agent, type Dispatcher, request } from "undici";
import { baseOf } from "../config/http.ts";
import { dispatcherFor } from "../config/proxy.ts";
import { messageOf } from "../protocol/errors.ts";
import { type Registration, runningGateways } from "./registry.ts";
import { ApiError } from "./route.ts";

const TIMEOUT_MS = 5000;
/** The status from a process other than the one that was meant, such as one that has taken over its address. */
export const MISDIRECTED = 421;

/** One gateway's admin API. */
export class AdminClient {
  readonly name: string;
  private readonly origin: string;
  private readonly token: string | undefined;
  private readonly dispatcher: Dispatcher;
  readonly process: Registration | undefined;

  private constructor(
    name: string,
    origin: string,
    token: string | undefined,
    dispatcher: Dispatcher,
    process?: Registration,
  ) {
    this.name = name;
    this.origin = origin;
    this.token = token;
    this.dispatcher = dispatcher;
    this.process = process;
  }

  /** `url` may be the MCP endpoint's. */
  static at(url: string, token: string | undefined): AdminClient {
    return new AdminClient(new URL(url).origin, baseOf(url), token, dispatcherFor(process.env));
  }

  /** A client for each running gateway process of this user. */
  static async local(stateDir: string): Promise<AdminClient[]> {
    return (await runningGateways(stateDir)).map(AdminClient.of);
  }

  static of(entry: Registration): AdminClient {
    const socket = new Agent({ connect: { socketPath: entry.socket } });
    return new AdminClient(`${entry.command} (pid ${entry.pid})`, "http://localhost", entry.secret, socket, entry);
  }

  send<T>(method: string, path: string, timeoutMs = TIMEOUT_MS, body?: string): Promise<T> {
    const headers = {
      ...(this.token && { authorization: `Bearer ${this.token}` }),
      ...(body && { "content-type": "application/json" }),
    };
    return fetchAnswer(
      this.name,
      this.origin + path,
      { method, headers, body, dispatcher: this.dispatcher },
      timeoutMs,
    );
  }
}

/** Throws an `ApiError` if the gateway called `name` refuses, and a plain error if it gives no answer. */
export async function fetchAnswer<T>(
  name: string,
  url: string,
  options: { method: string; headers: Record<string, string | undefined>; dispatcher: Dispatcher; body?: string },
  timeoutMs: number,
): Promise<T> {
  try {
    const { statusCode, body } = await request(url, { ...options, signal: AbortSignal.timeout(timeoutMs) });
    const answer = (await body.json()) as T & { error?: { message?: string } };
    if (statusCode === 200) return answer;
    const message = answer.error?.message ?? `${name} answered with HTTP ${statusCode}.`;
    throw statusCode === MISDIRECTED ? new Error(message) : new ApiError(statusCode, message);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    const isLate = error instanceof DOMException && error.name === "TimeoutError";
    throw new Error(`No answer from ${name}${isLate ? ` in ${timeoutMs / 1000} s.` : `: ${messageOf(error)}`}`);
  }
}
