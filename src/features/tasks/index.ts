import type { ServerCall } from "../../gateway/call-context.ts";
import type { Dispatcher } from "../../gateway/dispatch.ts";
import type { Feature } from "../../gateway/feature.ts";
import type { View } from "../../gateway/view.ts";
import { quote, toJson } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import { TASKS } from "../../protocol/capabilities.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { type Complete, complete, type Outcome } from "../../protocol/outcome.ts";
import { createdTask, lifetimeOf, TASK_METHODS, withTaskIds } from "../../protocol/tasks.ts";
import { Seal } from "../../state/seal.ts";
import { Tasks } from "./tasks.ts";

/** Gives the client the gateway's id for a task wherever the server names its own, and routes requests by that id. */
export const tasks: Feature<Tasks> = {
  carries: [TASKS],

  start: ({ store, stateDir }) =>
    new Tasks(async () =>
      store ? new Seal(() => store.keys("seal").map((key) => key.toString("base64url"))) : Seal.stored(stateDir),
    ),

  hooks({ state, gateway: { dispatcher } }) {
    const poll = (call: Call, view: View): Promise<Outcome> => routeByTask(state, call, view, dispatcher);
    return {
      methods: {
        ...Object.fromEntries(TASK_METHODS.map((method) => [method, poll])),
        "tasks/list": (call, view) => state.list(view, call, (each) => poll(each, view)),
      },
      prepare(context) {
        if (!mayNameTask(context.call)) return undefined;
        if (!state.loaded) return state.load().then(() => translateMessages(state, context));
        translateMessages(state, context);
        return undefined;
      },
      result: (context, outcome) =>
        outcome.kind === "complete" && mayNameTask(context.call) ? translateResult(state, context, outcome) : outcome,
    };
  },
};

function mayNameTask({ method, params, client }: Call): boolean {
  if (method !== "tools/call") return TASK_METHODS.includes(method);
  return Boolean(params.get("task") ?? client.capabilities.declared.extensions?.[TASKS]);
}

/** A request about a task takes the route of the tool that made it, and is judged as such. */
async function routeByTask(tasks: Tasks, call: Call, view: View, dispatcher: Dispatcher): Promise<Outcome> {
  const task = await tasks.load().then(
    () => tasks.unwrap(call.client.caller, call.params.get("taskId")?.string ?? ""),
    () => undefined,
  );
  const section = task && view.catalog.sections.get(task.server);
  if (!task || !section) {
    return dispatcher.refuse(
      call,
      view,
      "(task)",
      new GatewayError("unknown_name", "Task not found.", { reason: "unknown" }),
    );
  }
  // Rules read the tool's definition, which a gateway that has just restarted may have yet to fetch.
  await view.instances.get(task.server)?.waits.awaiting("tools");
  const listed = view
    .fullTable("tools")
    .entries.find(({ route }) => route.server.name === task.server && route.name === task.tool);
  const route = listed?.route ?? section.route("tools", task.tool, task.tool);
  // Waiting for a task's result is silent by design.
  return dispatcher.send(
    call,
    view,
    { ...route, stallTimeout: route.timeout, mirrored: [] },
    { taskId: quote(task.id) },
  );
}

function wrapperFor(tasks: Tasks, { call, route }: ServerCall): (id: string) => string {
  return (id) => tasks.wrap(call.client.caller, { server: route.server.name, tool: route.name, id });
}

function translateResult(tasks: Tasks, context: ServerCall, outcome: Complete): Outcome {
  const { call, view, instance } = context;
  const wrap = wrapperFor(tasks, context);
  if (call.method === "tools/call") {
    const task = createdTask(outcome.result);
    if (!task) return outcome;
    for (const { idleTimer } of [instance, view]) idleTimer.extend(lifetimeOf(task));
    tasks.remember(view, wrap(task.get("taskId")?.string ?? ""));
  }
  return complete(withTaskIds(outcome.result, wrap));
}

/** Renames the task in the call's notifications and questions, and back in the answers. */
function translateMessages(tasks: Tasks, context: ServerCall): void {
  const { call } = context;
  const { channel } = call;
  const wrap = wrapperFor(tasks, context);
  const unwrap = (id: string): string => tasks.unwrap(call.client.caller, id)?.id ?? id;
  const ask = channel.ask?.bind(channel);
  call.channel = {
    notify: (method, params) => channel.notify(method, params && withTaskIds(toJson(params), wrap)),
    ask:
      ask &&
      (async (question) => {
        const answer = await ask({ ...question, params: withTaskIds(question.params, wrap) });
        return answer.kind === "complete" ? complete(withTaskIds(answer.result, unwrap)) : answer;
      }),
  };
}
