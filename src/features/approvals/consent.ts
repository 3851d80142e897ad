import type { Route } from "../../catalog/route.ts";
import type { ServerCall } from "../../gateway/call-context.ts";
import { consentDenied } from "../../gateway/failures.ts";
import type { Json } from "../../json/json.ts";
import { foldCase } from "../../json/strings.ts";
import type { Verdict } from "../../policy/subject.ts";
import type { Call } from "../../protocol/call.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { MULTI_ROUND_METHODS, URL_QUESTION_PREFIX } from "../../protocol/rounds.ts";
import { Timeout } from "../../util/timeout.ts";

/** A call that a person must agree to. */
export interface ConsentRequest {
  call: Call;
  route: Route;
  verdict: Verdict;
  /** All of the arguments, as canonical JSON. */
  args: string;
  /** Aborted when the call is given up, or has waited long enough. */
  signal: AbortSignal;
}

/** `ask` resolves to who agreed, for the audit log, or throws the refusal. */
export async function askWithin(
  timeoutMs: number,
  context: ServerCall,
  verdict: Verdict,
  ask: (request: ConsentRequest) => Promise<string>,
): Promise<string> {
  const { call, route } = context;
  const args = reviewable(context, verdict);
  const wanted = new AbortController();
  const timer = new Timeout(() => wanted.abort(new GatewayError("timeout", "Nobody answered in time.")), timeoutMs);
  const stopListening = call.onAbort((reason) => wanted.abort(reason));
  try {
    return await ask({ call, route, verdict, args, signal: wanted.signal });
  } finally {
    timer.clear();
    stopListening();
  }
}

/** The arguments to show. Throws if the server would get anything that the person is not shown. */
function reviewable({ call, view }: ServerCall, verdict: Verdict): string {
  if (!MULTI_ROUND_METHODS.has(call.method)) {
    throw consentDenied(
      verdict,
      "cannot be asked",
      `Policy needs a person to agree, and ${call.method} cannot ask one.`,
    );
  }
  if (call.params.members.some(claimsEarlierRound)) {
    throw new GatewayError("invalid_params", "The requestState or inputResponses were not issued for this call.");
  }
  const { argumentSize } = view.snapshot.config.policy.approvals;
  if ((call.arguments?.size ?? 0) > argumentSize) {
    const reason = "policy.approvals.argumentSize";
    const message = `The arguments are too large for a person to review: ${reason} is ${argumentSize} bytes.`;
    throw new GatewayError("over_limit", message, { reason });
  }
  return call.arguments?.canonical ?? "{}";
}

/**
 * Whether a param claims to continue an earlier round. A valid one ends in the `round` phase, so this one is
 * stale or forged.
 */
function claimsEarlierRound(param: Json): boolean {
  const name = foldCase(param.key);
  if (name === foldCase("requestState")) return !param.isNull;
  return name === foldCase("inputResponses") && param.members.some(({ key }) => !key.startsWith(URL_QUESTION_PREFIX));
}
