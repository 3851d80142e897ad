import type { Route } from "../catalog/route.ts";
import { EMPTY_OBJECT, Json } from "../json/json.ts";
import { type Changes, withMembers } from "../json/splice.ts";
import { excerpt } from "../json/strings.ts";
import type { Call } from "../protocol/call.ts";
import type { GatewayError } from "../protocol/errors.ts";
import { LIST_KINDS, LISTS, type ListKind, type Primitive } from "../protocol/lists.ts";
import { complete, errorCode, fail, type Outcome } from "../protocol/outcome.ts";
import { cacheHints } from "./cache-hints.ts";
import { CallContext, ServerCall } from "./call-context.ts";
import { notFound } from "./failures.ts";
import { type BuiltInTool, type Hooks, hooksNamed } from "./hooks.ts";
import type { Pipeline } from "./pipeline.ts";
import { type Found, findRoute, isRoute } from "./routing.ts";
import type { View } from "./view.ts";

const NO_COMPLETIONS = complete(Json.of({ completion: { values: [] } }));

/** Answers a call by its method: lists from the catalog, and everything else through the pipeline. */
export class Dispatcher {
  private readonly pipeline: Pipeline;
  private methods = new Map<string, (call: Call, view: View) => Promise<Outcome>>();
  private builtIns = new Map<string, BuiltInTool>();
  private scrubs: ((text: string) => string)[] = [];

  constructor(pipeline: Pipeline) {
    this.pipeline = pipeline;
  }

  configure(hooks: readonly Hooks[], reserved: readonly string[]): void {
    this.methods = new Map(hooksNamed(hooks, "methods").flatMap((methods) => Object.entries(methods)));
    this.builtIns = new Map(hooksNamed(hooks, "tools").flatMap((tools) => tools.map((tool) => [tool.name, tool])));
    const unreserved = this.builtIns.values().find((tool) => !tool.standsIn && !reserved.includes(tool.name))?.name;
    if (unreserved)
      throw new Error(`"${unreserved}" could hide a server's tool. Its feature's catalog() must reserve it.`);
    this.scrubs = hooksNamed(hooks, "serverText");
  }

  dispatch(call: Call, view: View): Promise<Outcome> {
    if (view.loading) return view.keepAliveDuring(view.loading).then(() => this.dispatch(call, view));
    switch (call.method) {
      case "tools/call":
        return (
          ((view.builtIns.size > 0 || view.isLinked) && this.toBuiltIn(call, view)) || this.forward(call, view, "tools")
        );
      case "prompts/get":
        return this.forward(call, view, "prompts");
      case "resources/read":
        return this.forward(call, view, "resources");
      case "completion/complete":
        return this.complete(call, view);
    }
    const kind = LIST_KINDS.find((each) => LISTS[each].method === call.method);
    if (kind && call.params.get("cursor")?.string) {
      return Promise.resolve(fail("invalid_params", "Invalid cursor: the list has only one page."));
    }
    const answer = this.methods.get(call.method);
    if (answer) return answer(call, view);
    return kind
      ? list(view, kind)
      : Promise.resolve(fail("unknown_method", `Method not found: ${excerpt(call.method)}`));
  }

  /** Routes a call by the name or URI in `holder`, and sends it there. */
  forward(call: Call, view: View, primitive: Primitive, holder = call.params): Promise<Outcome> {
    const { key } = LISTS[primitive];
    const asked = holder.get(key)?.string;
    if (asked === undefined) return Promise.resolve(fail("invalid_params", `${call.method} needs a "${key}".`));
    const given = call.arguments;
    if (given && !given.isObject && !given.isNull) {
      return Promise.resolve(fail("invalid_params", `The "arguments" of ${call.method} must be an object.`));
    }
    const proceed = (found: Found): Promise<Outcome> => {
      if (!isRoute(found)) {
        // A server may have asked for a login meanwhile, which brings its `connect` tool.
        return (call.method === "tools/call" && this.toBuiltIn(call, view)) || this.refuse(call, view, asked, found);
      }
      const changes = holder === call.params ? found.changes : { ref: withMembers(holder, found.changes) };
      return this.send(call, view, found, changes, asked);
    };
    const found = findRoute(view, primitive, asked);
    return found instanceof Promise ? view.keepAliveDuring(found).then(proceed) : proceed(found);
  }

  /** `changes` are the members of `params` that the server must see differently. */
  send(call: Call, view: View, route: Route, changes: Changes, asked = route.exposed): Promise<Outcome> {
    const instance = view.instances.get(route.server.name);
    if (!instance) return this.refuse(call, view, route.exposed, notFound(route.primitive, route.exposed, "unknown"));
    return this.pipeline.toServer(new ServerCall(call, view, asked, route, instance, changes));
  }

  /** Ends a call that has no route. The error may quote the stderr of a server that did not start. */
  refuse(call: Call, view: View, asked: string, error: GatewayError): Promise<Outcome> {
    const clean = this.scrubs.reduce((rest, scrub) => rest.scrubbed(scrub), error);
    return this.pipeline.refuse(new CallContext(call, view, asked), clean);
  }

  private toBuiltIn(call: Call, view: View): Promise<Outcome> | undefined {
    const name = call.params.get("name")?.string ?? "";
    const tool = this.builtIns.get(name);
    if (!tool || !(view.builtIns.has(name) || tool.standsIn?.(call, view))) return undefined;
    return tool.delegate?.(call, view) ?? this.pipeline.toBuiltIn(new CallContext(call, view, name, "built-in"), tool);
  }

  private async complete(call: Call, view: View): Promise<Outcome> {
    const ref = call.params.get("ref") ?? EMPTY_OBJECT;
    const outcome = await this.forward(
      call,
      view,
      ref.get("type")?.string === "ref/prompt" ? "prompts" : "resources",
      ref,
    );
    // We offer completions to every client; a server that has none simply suggests nothing.
    return errorCode(outcome) === -32601 ? NO_COMPLETIONS : outcome;
  }
}

async function list(view: View, kind: ListKind): Promise<Outcome> {
  await view.refresh(kind);
  return { kind: "complete", result: view.listResult(kind), cache: cacheHints(view, kind) };
}
