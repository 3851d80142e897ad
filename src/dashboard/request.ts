import type { Problem } from "../admin/model.ts";

const TIMEOUT_MS = 10_000;

export type Query = Record<string, string | number | undefined>;

/** A request that failed. It has no status if the gateway did not answer. */
export class Failure extends Error {
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

export function searchOf(query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** Takes a route as the model names it. The path is made relative, since a proxy may add a prefix. */
export async function request<T>(route: string, bearer: string, query: Query = {}, content?: object): Promise<T> {
  const [method, path] = route.split(" /");
  try {
    const headers = { authorization: `Bearer ${bearer}`, ...(content && { "content-type": "application/json" }) };
    const response = await fetch(path + searchOf(query), {
      method,
      headers,
      body: JSON.stringify(content),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const body: unknown = await response.json();
    if (!response.ok) throw new Failure((body as Problem).error.message, response.status);
    return body as T;
  } catch (thrown) {
    throw thrown instanceof Failure ? thrown : new Failure("The gateway does not answer.");
  }
}
