import { failureOf } from "../../gateway/failures.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { Json } from "../../json/json.ts";
import { Call } from "../../protocol/call.ts";
import { TASKS } from "../../protocol/capabilities.ts";
import { errorResponse, type Request } from "../../protocol/message.ts";
import { fail, type Outcome } from "../../protocol/outcome.ts";
import { TASK_METHODS } from "../../protocol/tasks.ts";
import { endInFailure } from "../failures.ts";
import { clientGone } from "../open-calls.ts";
import type { Reply, Sender } from "../reply.ts";
import { envelopeError, ModernClient, SUPPORTED_VERSIONS } from "./client.ts";
import { Listener } from "./listen.ts";
import { modernResponse } from "./results.ts";

const LEGACY_ONLY = ["resources/subscribe", "resources/unsubscribe", "tasks/result", "tasks/list"];

/** Serves one request of 2026-07-28. */
export function serveModern(
  gateway: Gateway,
  request: Request,
  reply: Reply,
  { caller, profile, headers, calls }: Sender,
): void {
  const { id, method, params } = request;
  const invalid = envelopeError(request, headers);
  if (invalid) {
    reply.end(errorResponse(id, invalid), 400);
  } else if (method === "subscriptions/listen") {
    listen(new Listener(gateway, caller, request, reply, profile), params.get("notifications"), reply, calls);
  } else {
    const client = new ModernClient(caller, params, reply, profile);
    const call = new Call(client, method, params, client, {
      id,
      size: request.size,
      headers,
      mirrorsArguments: headers !== undefined,
    });
    call.stateless = true;
    const ticket = calls?.add({ id, call }) ?? 0;
    reply.onHangUp?.(() => call.abort(clientGone()));
    void answer(gateway, call).then((outcome) => {
      calls?.delete(ticket);
      try {
        if (call.aborted?.kind === "cancelled") reply.end();
        else reply.end(...modernResponse(id, call, outcome));
      } catch (thrown) {
        endInFailure(reply, id, thrown);
      }
    });
  }
}

/** Apart from `serveModern`, so that no closure that lasts as long as the stream keeps the request. */
function listen(listener: Listener, filter: Json | undefined, reply: Reply, calls: Sender["calls"]): void {
  const { id } = listener;
  const ticket = calls?.add({ id, call: listener }) ?? 0;
  listener.onEnd = () => calls?.delete(ticket);
  listener.start(filter).catch((thrown) => {
    endInFailure(reply, id, thrown);
    listener.abort();
  });
}

function answer(gateway: Gateway, call: Call): Promise<Outcome> {
  const { method, params } = call;
  if (method === "server/discover") return discover(gateway, call).catch(failureOf);
  if (LEGACY_ONLY.includes(method)) return Promise.resolve(fail("unknown_method", `Method not found: ${method}`));
  if (TASK_METHODS.includes(method) && !call.client.capabilities.declared.extensions?.[TASKS]) {
    const data = { requiredCapabilities: { extensions: { [TASKS]: {} } } };
    return Promise.resolve(fail("missing_capability", `${method} needs the ${TASKS} extension.`, { data }));
  }
  if (params.get("task")) return Promise.resolve(fail("invalid_params", 'The "task" parameter belongs to 2025-11-25.'));
  return gateway.handle(call);
}

async function discover(gateway: Gateway, { client }: Call): Promise<Outcome> {
  const { capabilities, instructions } = await gateway.describe(client);
  const result = Json.of({
    supportedVersions: SUPPORTED_VERSIONS,
    capabilities: { ...capabilities, tasks: undefined },
    instructions,
  });
  return { kind: "complete", result, cache: { ttlMs: 0, cacheScope: "private" } };
}
