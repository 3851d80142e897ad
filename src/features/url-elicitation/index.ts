import { type CallContext, ServerCall } from "../../gateway/call-context.ts";
import type { Feature } from "../../gateway/feature.ts";
import type { Json } from "../../json/json.ts";
import { amend, type Fragment, objectOf } from "../../json/splice.ts";
import { missingFor } from "../../protocol/capabilities.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { errorCode, fail, type Outcome } from "../../protocol/outcome.ts";
import { MULTI_ROUND_METHODS, URL_QUESTION_PREFIX } from "../../protocol/rounds.ts";
import { ELICITATION, signed } from "../../upstream/questions.ts";

/** A server that needs more names the rest when it is asked again. */
const MAX_VISITS = 100;

/** For a client that cannot take the error "URL elicitation required", turns its pages into questions. */
export const urlElicitation: Feature = { hooks: () => ({ round }) };

function round(context: CallContext, next: (context: CallContext) => Promise<Outcome>): Promise<Outcome> {
  const { client, method, params } = context.call;
  if (!client.needsUrlsAsQuestions || !MULTI_ROUND_METHODS.has(method)) return next(context);
  if (!(context instanceof ServerCall)) return next(context);
  // Asking the server again would only bring the same error.
  if (params.get("inputResponses")?.members.some(isDeclinedVisit)) {
    throw new GatewayError("denied", "The user did not open the page that the server requires.");
  }
  return next(context).then((outcome) => asQuestions(context, outcome));
}

function isDeclinedVisit(response: Json): boolean {
  return response.key.startsWith(URL_QUESTION_PREFIX) && response.get("action")?.string !== "accept";
}

function asQuestions({ call: { client }, route: { server } }: ServerCall, outcome: Outcome): Outcome {
  if (outcome.kind !== "error" || errorCode(outcome) !== -32042) return outcome;
  const pages = outcome.error.get("data")?.get("elicitations");
  const visits = [...(pages?.isArray ? pages.each().take(MAX_VISITS) : [])];
  if (visits.length === 0) return outcome;
  const requiredCapabilities = visits.map((visit) => missingFor(ELICITATION, visit, client.capabilities)).find(Boolean);
  if (requiredCapabilities) {
    const message = `Server "${server.name}" needs the user to open a page, which this client cannot ask for.`;
    return fail("missing_capability", message, { data: { requiredCapabilities } });
  }
  const requests = visits.map((visit, index): [string, Fragment] => [
    `${URL_QUESTION_PREFIX}${index + 1}`,
    [
      `{"method":"${ELICITATION}","params":`,
      signed(server, ELICITATION, amend(visit, { elicitationId: undefined })),
      "}",
    ],
  ]);
  return { kind: "input_required", result: amend(undefined, { inputRequests: objectOf(requests) }) };
}
