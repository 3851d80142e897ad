import { messageOf } from "../protocol/errors.ts";
import type { GatewayProcess, WithProcess } from "./model.ts";
import { ApiError, type ApiRequest } from "./route.ts";

/** A running gateway process, wherever it is. It answers as process-routes.ts says. */
export interface Member {
  identity: GatewayProcess;
  ask(request: ApiRequest): Promise<object>;
}

/** The processes that one dashboard shows. */
export class ProcessSet {
  readonly members: () => Promise<Member[]>;

  constructor(members: () => Promise<Member[]>) {
    this.members = members;
  }

  /** One process that is stuck must not hide the others: it has no answer, and its identity says why. */
  async askAll<T>(request: (id: string) => ApiRequest): Promise<{ identity: GatewayProcess; answer?: T }[]> {
    const answers = (await this.members()).map(({ identity, ask }) =>
      ask(request(identity.id)).then(
        (answer) => ({ identity, answer: answer as T }),
        (error) => ({ identity: { ...identity, unreachable: messageOf(error) } }),
      ),
    );
    return Promise.all(answers);
  }

  async askOne<T = object>(id: string, request: ApiRequest): Promise<WithProcess<T>> {
    const member = (await this.members()).find(({ identity }) => identity.id === id);
    if (!member) throw new ApiError(404, "That gateway process is no longer running.");
    return { ...((await member.ask(request)) as T), process: id };
  }

  /** Joins the lists under `key` in every process's answer. If any does not answer, `unlisted` says why. */
  async gather<T>(key: string, request: ApiRequest): Promise<{ items: WithProcess<T>[]; unlisted?: string }> {
    const answers = await this.askAll<Record<string, T[]>>(() => request);
    return {
      items: answers.flatMap(({ identity, answer }) => withProcess(answer?.[key] ?? [], identity.id)),
      unlisted: [...new Set(answers.flatMap(({ identity }) => identity.unreachable ?? []))].join(" ") || undefined,
    };
  }
}

/** Replicas share Redis, and may share a folder, so several can report one thing. */
export function uniqueById<T extends { id: string }>(items: T[]): T[] {
  return [...new Map(items.map((item) => [item.id, item])).values()];
}

function withProcess<T>(items: T[], process: string): WithProcess<T>[] {
  return items.map((item) => ({ ...item, process }));
}

/** The first success. If all fail, an error other than a 404 is preferred: it comes from the process that holds the item. */
export function firstAnswer<T>(asked: Promise<T>[]): Promise<T> {
  return Promise.any(asked).catch(({ errors }: AggregateError) => {
    const relevant = errors.find((error) => !(error instanceof ApiError && error.status === 404));
    throw relevant ?? errors[0] ?? new ApiError(404, "No gateway is running.");
  });
}
