// The admin router. HTTP, the control socket and the replicas' channel each check who is asking, then call `dispatch`.
import { unescape as decode } from "node:querystring";
import type * as z from "zod";
import { messageOf } from "../protocol/errors.ts";

export interface ApiRequest {
  method: string;
  /** The path and query. */
  url: string;
  /** A caller's id, or `operator`. */
  admin: string;
  /** The roles in which that caller may decide approvals. The operator has them all, and no list. */
  roles?: string[] | undefined;
  /** JSON text of at most `MAX_BODY_BYTES`. */
  body?: string | undefined;
  /** How long another process gets to answer, if not the usual time. */
  timeoutMs?: number | undefined;
}

export const MAX_BODY_BYTES = 8192;
/** For a route that reads every record or asks a provider. Less than the page and a relaying replica wait. */
export const SLOW_ROUTE_MS = 7000;

export interface ApiResponse {
  status: number;
  body: object;
}

export interface AdminRoute {
  method: "GET" | "POST";
  /** A segment such as `:id` matches any one segment. */
  path: string;
  /** Open to those who are no admins, but whom a rule names in `approvers`. */
  forApprovers?: true;
  /** `params` holds the `:name` segments of `path`. Throws an `ApiError` to refuse. */
  answer(request: ApiRequest, params: Record<string, string>): object | Promise<object>;
}

/** A feature's route. The HTTP API and the local commands ask every gateway process, and combine the answers. */
export interface FeatureEndpoint
  extends Pick<AdminRoute, "method" | "path" | "forApprovers">,
    Pick<ApiRequest, "timeoutMs"> {
  /**
   * - `each`: the answer is `{ processes: [{ process: ID, ...ANSWER }] }`.
   * - `list`: each answers `/api/KEY` with `{ KEY: [{ id, … }] }`. The lists are joined, with each id once.
   * - `first`: the process that holds the thing answers, and the others refuse with a 404.
   */
  merge: "each" | "list" | "first";
}

export interface FeatureRoute<State> extends FeatureEndpoint {
  answer(state: State, ...request: Parameters<AdminRoute["answer"]>): object | Promise<object>;
}

/** A refusal by the admin API, as opposed to a failure to reach it. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** The admin who started a process, or can read its state folder. */
export const OPERATOR = "operator";

/** Answers with the first route that matches. */
export async function dispatch(routes: readonly AdminRoute[], request: ApiRequest): Promise<object> {
  for (const route of routes) {
    const params = route.method === request.method && match(route.path, pathOf(request));
    if (params) return route.answer(request, params);
  }
  throw new ApiError(404, "The admin API has no such method and path.");
}

export function isForApprovers(routes: readonly AdminRoute[], request: Pick<ApiRequest, "method" | "url">): boolean {
  return (
    routes.find(({ method, path }) => method === request.method && match(path, pathOf(request)))?.forApprovers ?? false
  );
}

function match(pattern: string, path: string): Record<string, string> | undefined {
  const [wanted, given] = [pattern.split("/"), path.split("/")];
  if (wanted.length !== given.length) return undefined;
  const params: Record<string, string> = {};
  for (const [at, segment] of wanted.entries()) {
    const value = given[at];
    if (segment.startsWith(":") && value) params[segment.slice(1)] = decode(value);
    else if (segment !== value) return undefined;
  }
  return params;
}

export function pathOf({ url }: Pick<ApiRequest, "url">): string {
  return url.split("?")[0] ?? "";
}

export function queryOf<T>({ url }: ApiRequest, shape: z.ZodType<T>): T {
  const given = [...new URL(url, "http://localhost").searchParams].filter(([, value]) => value !== "");
  return parsed(Object.fromEntries(given), shape);
}

/** No body counts as `{}`. */
export function bodyOf<T>({ body }: ApiRequest, shape: z.ZodType<T>): T {
  try {
    return parsed(JSON.parse(body || "{}"), shape);
  } catch (error) {
    throw error instanceof SyntaxError ? new ApiError(400, "The body is not JSON.") : error;
  }
}

function parsed<T>(given: unknown, shape: z.ZodType<T>): T {
  const { data, error } = shape.safeParse(given);
  if (error) throw new ApiError(400, error.issues.map(({ path, message }) => [...path, message].join(": ")).join("; "));
  return data;
}

/** A request that only reads, and so needs no admin's name. */
export function get(url: string): ApiRequest {
  return { method: "GET", url, admin: "" };
}

export function problem(status: number, message: string): ApiResponse {
  return { status, body: { error: { message } } };
}

/** Never rejects. */
export function responseTo(answer: Promise<object>): Promise<ApiResponse> {
  return answer.then(
    (body) => ({ status: 200, body }),
    (error) => problem(error instanceof ApiError ? error.status : 500, messageOf(error)),
  );
}
