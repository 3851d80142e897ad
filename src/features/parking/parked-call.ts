import type { CallContext } from "../../gateway/call-context.ts";
import { failureOf } from "../../gateway/failures.ts";
import { amend, type Fragment, objectOf, quote, toJson, withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import type { Channel, Question } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { type Answer, complete, type Outcome } from "../../protocol/outcome.ts";
import type { RelayedRounds } from "./relayed-rounds.ts";

interface Asked {
  question: Question;
  answer(answer: Answer): void;
  withdraw(): void;
}

interface Lot {
  readonly relayed: RelayedRounds;
  park(call: ParkedCall): string;
  expire(handle: string): void;
}

/** The client's request that is open at the moment. */
interface Round {
  call: Call;
  channel: Channel;
  end(outcome: Outcome): void;
}

/**
 * One live call that spans several of its client's requests. A question ends the current request with
 * `input_required`; the next request brings the answer and waits in its turn. The call itself runs only once.
 */
export class ParkedCall implements Channel {
  private round: Round | undefined;
  private asked: Map<string, Asked> | undefined;
  private questions = 0;
  private handle = "";
  private outcome: Outcome | undefined;
  readonly context: CallContext;
  /** The call as its first request made it. */
  private readonly live: Call;
  private readonly lot: Lot;

  constructor(context: CallContext, lot: Lot) {
    this.context = context;
    this.live = context.call;
    this.lot = lot;
  }

  run(start: () => Promise<Outcome>): Promise<Outcome> {
    return new Promise((end) => {
      const { live } = this;
      this.round = { call: live, channel: live.channel, end };
      live.channel = this;
      const finish = (outcome: Outcome): void => {
        this.outcome = outcome;
        if (outcome.kind === "input_required") this.lot.relayed.expect(live.params, outcome.result);
        // Nobody will come back for these, and the call that asked may be another one that is still running.
        if (live.aborted) for (const { withdraw } of this.asked?.values() ?? []) withdraw();
        this.advance();
      };
      start().then(finish, (thrown) => finish(failureOf(thrown)));
    });
  }

  resume(call: Call): Promise<Outcome> {
    return new Promise((end) => {
      this.round = { call, channel: call.channel, end };
      call.onAbort((reason) => this.live.abort(reason));
      for (const response of call.params.get("inputResponses")?.members ?? []) {
        if (response.isObject) this.asked?.get(response.key)?.answer(complete(response));
      }
      // What is still unanswered is asked again.
      this.advance();
    });
  }

  abandon(why: string): void {
    this.live.abort(new GatewayError("cancelled", why));
  }

  notify(method: string, params?: Fragment): void {
    const { round } = this;
    if (round?.call === this.live || method !== "notifications/progress") round?.channel.notify(method, params);
    else if (round?.call.progressToken && params) {
      round.channel.notify(method, withMembers(toJson(params), { progressToken: round.call.progressToken }));
    }
  }

  ask(question: Question): Promise<Answer> {
    const key = `question-${++this.questions}`;
    this.asked ??= new Map();
    const { asked, live } = this;
    const { signal } = question;
    // From here on the gateway holds the call's state, so later rounds must come back through it.
    live.stateless = false;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const withdraw = (): void => {
        asked.delete(key);
        reject(signal.reason ?? live.aborted);
        // The question times out just before the handle. Expiring the handle now keeps the server from working on in
        // between.
        if (signal.reason instanceof GatewayError && signal.reason.kind === "timeout") this.lot.expire(this.handle);
      };
      const answer = (given: Answer): void => {
        asked.delete(key);
        signal.removeEventListener("abort", withdraw);
        resolve(given);
      };
      asked.set(key, { question, answer, withdraw });
      signal.addEventListener("abort", withdraw, { once: true });
      // Questions that arrive together go out together.
      queueMicrotask(() => this.advance());
    });
  }

  private advance(): void {
    const { round } = this;
    // Another call's question may have come by way of this one, so questions go out even when the result is in.
    const outcome = round && (this.asked?.size && !this.live.aborted ? this.inputRequired(this.asked) : this.outcome);
    if (!round || !outcome) return;
    this.round = undefined;
    if (this.live.sent) round.call.markSent();
    round.end(outcome);
  }

  private inputRequired(asked: Map<string, Asked>): Outcome {
    const requests = [...asked].map(([key, { question }]): [string, Fragment] => [
      key,
      // The id of a URL elicitation belongs to the legacy era.
      withMembers(undefined, {
        method: quote(question.method),
        params: withMembers(question.params, { elicitationId: undefined }),
      }),
    ]);
    this.handle = this.lot.park(this);
    const requestState = quote(this.handle);
    return { kind: "input_required", result: amend(undefined, { inputRequests: objectOf(requests), requestState }) };
  }
}
