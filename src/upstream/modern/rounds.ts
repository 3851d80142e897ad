import { EMPTY_OBJECT, type Json } from "../../json/json.ts";
import { amend, type Changes, type Fragment, objectOf, withMembers } from "../../json/splice.ts";
import { excerpt, foldCase } from "../../json/strings.ts";
import type { Call } from "../../protocol/call.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { fail, failed, type InputRequired, type Outcome } from "../../protocol/outcome.ts";
import type { Outgoing } from "../connection.ts";
import { ask, ownAnswer, signed } from "../questions.ts";
import type { ServerContext } from "../transport.ts";

/** A round with no question means "not yet"; asking again at once would only use up the rounds. */
const BUSY_PAUSE_MS = 250;

const methodOf = (request: Json): string => request.get("method")?.string ?? "";
const paramsOf = (request: Json): Json => request.get("params") ?? EMPTY_OBJECT;

/**
 * Takes a call on from a modern server's `input_required`. A client that can carry the state gets the questions as
 * they are, and the gateway holds nothing. For any other, the gateway gathers the answers and sends the next round.
 */
export async function finishRounds(
  server: ServerContext,
  call: Call,
  first: InputRequired,
  nextRound: (answers: Changes) => Promise<Outcome>,
): Promise<Outcome> {
  const { config, limits } = server;
  let outcome: Outcome = first;
  for (let round = 1; outcome.kind === "input_required"; round++) {
    const result: Json = outcome.result;
    const requests = result.get("inputRequests")?.members ?? [];
    if (call.stateless && !requests.some((request) => ownAnswer(config, methodOf(request)))) {
      return requests.length === 0 ? outcome : { ...outcome, result: withServerNames(server, result, requests) };
    }
    if (round > limits.rounds) {
      return fail("bad_reply", `Server "${config.name}" still wanted input after limits.rounds (${limits.rounds}).`);
    }
    const wanted = new AbortController();
    const stopListening = call.onAbort((reason) => wanted.abort(reason));
    let answers: [string, Fragment][];
    try {
      if (requests.length === 0) await server.lifetime.pause(BUSY_PAUSE_MS);
      const asking = Promise.all(requests.map((request) => answer(server, call, request, wanted.signal)));
      // Between rounds the link has no request open that its closing would fail.
      const closed = `The gateway closed its connection to server "${config.name}".`;
      server.track({
        closure: asking.catch(() => {}),
        close: async () => wanted.abort(new GatewayError("crashed", closed)),
      });
      answers = await asking;
    } catch (thrown) {
      wanted.abort(thrown);
      return failed(GatewayError.from(thrown));
    } finally {
      stopListening();
    }
    const inputResponses = answers.length > 0 ? objectOf(answers) : undefined;
    outcome = await nextRound({ inputResponses, requestState: result.get("requestState") });
  }
  // The server did take the earlier rounds, so the call must not start over.
  if (outcome.kind === "failed" && outcome.error.details.unsent) {
    const { diagnosis } = outcome.error.details;
    return fail("crashed", `The connection to server "${config.name}" was lost in mid-call.`, { diagnosis });
  }
  return outcome;
}

async function answer(server: ServerContext, call: Call, request: Json, signal: AbortSignal): Promise<[string, Json]> {
  const method = methodOf(request);
  const to = { client: call.client, channel: call.channel, calls: [call] };
  const reply =
    ownAnswer(server.config, method) ?? (await ask(server, to, { method, params: paramsOf(request), signal }));
  if (reply.kind === "complete") return [request.key, reply.result];
  const said = excerpt(reply.error.get("message")?.string ?? "");
  throw new GatewayError("denied", `The client refused ${method} from server "${server.config.name}": ${said}`);
}

function withServerNames({ config }: ServerContext, result: Json, requests: readonly Json[]): Json {
  const sign = (request: Json): [string, Fragment] => [
    request.key,
    withMembers(request, { params: signed(config, methodOf(request), paramsOf(request)) }),
  ];
  return amend(result, { inputRequests: objectOf(requests.map(sign)) });
}

/** A task asks through its polls. Each question shows its server, and those that the config settles are answered here. */
export function taskQuestions(server: ServerContext, task: Json, update: (params: Changes) => unknown): Json {
  const requests = task.get("inputRequests")?.members ?? [];
  const answers = requests.flatMap((request): [string, Fragment][] => {
    const own = ownAnswer(server.config, methodOf(request));
    return own?.kind === "complete" ? [[request.key, own.result]] : [];
  });
  if (answers.length > 0) update({ taskId: task.get("taskId"), inputResponses: objectOf(answers) });
  const left = requests.filter((request) => !answers.some(([key]) => key === request.key));
  return requests.length > 0 ? withServerNames(server, task, left) : task;
}

/** A client could offer roots unasked, and so widen a server's file access beyond what the config allows. */
export function withoutOwnRoots({ config }: ServerContext, { call, changes }: Outgoing): Changes {
  const responses = call.params.get("inputResponses")?.members;
  if (!responses || config.roots === "client") return changes;
  const kept = responses.filter((response) => !response.members.some(({ key }) => foldCase(key) === "roots"));
  if (kept.length === responses.length) return changes;
  return { ...changes, inputResponses: objectOf(kept.map((response) => [response.key, response])) };
}
