import type { Fragment } from "../../json/splice.ts";
import type { Channel, Question } from "../../protocol/client.ts";
import { notification } from "../../protocol/message.ts";
import type { Answer } from "../../protocol/outcome.ts";
import type { Reply } from "../reply.ts";

interface Session extends Pick<Channel, "notify"> {
  ask(question: Question, reply: Reply): Promise<Answer>;
}

/** Sends on the request's own stream. */
export class RequestChannel implements Channel {
  private readonly session: Session;
  private readonly reply: Reply;

  constructor(session: Session, reply: Reply) {
    this.session = session;
    this.reply = reply;
  }

  notify(method: string, params?: Fragment): void {
    if (!this.reply.send(notification(method, params))) this.session.notify(method, params);
  }

  ask(question: Question): Promise<Answer> {
    return this.session.ask(question, this.reply);
  }
}
