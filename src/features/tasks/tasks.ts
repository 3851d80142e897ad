import type { View } from "../../gateway/view.ts";
import { Json } from "../../json/json.ts";
import { amend, arrayOf, quote, withMembers } from "../../json/splice.ts";
import { Call } from "../../protocol/call.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { complete, fail, type Outcome } from "../../protocol/outcome.ts";
import type { Seal } from "../../state/seal.ts";
import { RecentMap } from "../../util/recent-map.ts";

const PAGE = 50;
const MAX_LISTED = 1000;
const MAX_OLDER_IDS = 10_000;

/** What a task id that the gateway handed out stands for. */
export interface TaskAddress {
  server: string;
  /** The server's own name for the tool that made the task. */
  tool: string;
  id: string;
}

/** Task ids carry their own routing and are sealed to their caller, so polling needs nothing held in the gateway. */
export class Tasks {
  private seal: Seal | undefined;
  /** Only `tasks/list` needs a memory: a server's own list could show other callers' tasks. */
  private readonly created = new WeakMap<View, Set<string>>();
  /** Ids from before a rotation, by what each would be now. A client knows its task only by the one that it was given. */
  private readonly olderIds = new RecentMap<string>(MAX_OLDER_IDS);
  private readonly loadSeal: () => Promise<Seal>;

  constructor(loadSeal: () => Promise<Seal>) {
    this.loadSeal = loadSeal;
  }

  get loaded(): boolean {
    return this.seal !== undefined;
  }

  /** The key is read from the state folder at the first need. `wrap` and `unwrap` need it. */
  async load(): Promise<void> {
    this.seal ??= await this.loadSeal().catch((error) => Promise.reject(GatewayError.from(error)));
  }

  wrap(caller: Caller, { server, tool, id }: TaskAddress): string {
    const exposed = (this.seal as Seal).close(caller.id, ["task", server, tool, id]);
    return this.olderIds.get(exposed) ?? exposed;
  }

  unwrap(caller: Caller, exposed: string): TaskAddress | undefined {
    const [kind, server = "", tool = "", id = ""] = this.seal?.open(caller.id, exposed) ?? [];
    if (kind !== "task") return undefined;
    const current = (this.seal as Seal).close(caller.id, [kind, server, tool, id]);
    if (current === exposed) this.olderIds.delete(current);
    else this.olderIds.set(current, exposed);
    return { server, tool, id };
  }

  remember(view: View, exposed: string): void {
    const ids = this.created.get(view) ?? new Set();
    this.created.set(view, ids.add(exposed));
    if (ids.size > MAX_LISTED) ids.delete(ids.values().next().value as string);
  }

  /** Polls each of the caller's tasks, so that each is authorized as a poll would be. */
  async list(view: View, call: Call, handle: (poll: Call) => Promise<Outcome>): Promise<Outcome> {
    const ids = [...(this.created.get(view) ?? [])];
    const cursor = call.params.get("cursor")?.string;
    const from = cursor === undefined ? 0 : ids.indexOf(cursor);
    if (from < 0) return fail("invalid_params", "Invalid cursor.");
    const polls = ids.slice(from, from + PAGE).map(async (taskId) => {
      const source = { headers: call.source.headers };
      const outcome = await handle(new Call(call.client, "tasks/get", Json.of({ taskId }), call.channel, source));
      if (outcome.kind === "error") this.created.get(view)?.delete(taskId);
      return outcome.kind === "complete" ? [withMembers(outcome.result, { _meta: undefined })] : [];
    });
    const next = ids[from + PAGE];
    return complete(
      amend(undefined, { tasks: arrayOf((await Promise.all(polls)).flat()), nextCursor: next && quote(next) }),
    );
  }
}
