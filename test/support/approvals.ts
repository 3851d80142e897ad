import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect } from "vitest";
import type { Approval } from "../../src/features/approvals/store.ts";
import type { AdminApi } from "./admin-api.ts";
import { bearer, connectModern, defer, type Era, type Gateway, http, type Sandbox, textOf } from "./index.ts";

export const keys = {
  ann: "ann-key-4f9c2b7e81d6a3059e7b1c44",
  bob: "bob-key-7d1e5a90c3f8b2647a0d9e13",
  eve: "eve-key-1b8d3f60a7c9e2541d0f8a77",
};
export const auth = {
  keys: Object.entries(keys).map(([name, key]) => ({ name, key })),
  admins: ["key:ann", "key:bob"],
};

type Action = "accept" | "decline" | "cancel";

/** An SDK client of either era, as a function that calls a tool. With `answer`, its user can be asked. */
export async function caller(
  era: Era,
  gateway: Gateway,
  { key, answer }: { key?: string; answer?: (message: string) => Action | Promise<Action> } = {},
) {
  const options = { key, capabilities: answer ? { elicitation: {} } : {} };
  const handle = async ({ params }: { params: { message: string } }) => ({
    action: (await answer?.(params.message)) ?? "cancel",
    content: {},
  });
  const client =
    era === "modern"
      ? await connectModern(gateway, {
          ...options,
          prepare: (c) => answer && c.setRequestHandler("elicitation/create", handle),
        })
      : await gateway.connect({
          ...options,
          prepare: (c) => answer && c.setRequestHandler(ElicitRequestSchema, handle),
        });
  return async (name: string, args: Record<string, unknown> = {}) =>
    textOf(await client.callTool({ name, arguments: args }));
}

/** Waits until this many approvals are listed. */
export async function waiting(sandbox: Sandbox, count = 1) {
  let approvals: Approval[] = [];
  const list = async () => {
    approvals = (await sandbox.run("approvals", "list", "--json")).json().approvals;
    return approvals;
  };
  await expect.poll(list, { timeout: 20_000 }).toHaveLength(count);
  return approvals as [Approval, ...Approval[]];
}

export function decideAt({ url, token }: AdminApi, verb: string, id: string, body: unknown = {}) {
  const headers = { ...bearer(token), "content-type": "application/json" };
  return http(new URL(`/api/approvals/${id}/${verb}`, url), { method: "POST", headers, body: JSON.stringify(body) });
}

/** A webhook that notes what it gets, and answers with the status for that body. */
export async function webhookAt(statusFor: (body: string) => number) {
  const heard: { body: string; headers: Record<string, string> }[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    heard.push({ body, headers: request.headers as Record<string, string> });
    response.writeHead(statusFor(body)).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => void server.close());
  return { heard, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/secret-path` };
}

export const pendingId = (text: string) => /Approval (\w+) is pending/.exec(text)?.[1] ?? expect.fail(text);

/** A modern server's tool that asks in every round, whatever the answer. */
export const asksForever = {
  name: "asks",
  does: {
    result: {
      resultType: "input_required",
      requestState: "the server's",
      inputRequests: {
        q: {
          method: "elicitation/create",
          params: { message: "More?", requestedSchema: { type: "object", properties: {} } },
        },
      },
    },
  },
};
