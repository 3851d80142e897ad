import type { Worker } from "node:worker_threads";
import type { Limits } from "../../../config/types.ts";
import type { CallContext } from "../../../gateway/call-context.ts";
import type { Dispatcher } from "../../../gateway/dispatch.ts";
import { copiedInSlices, inTurns } from "../../../json/pieces.ts";
import type { Call } from "../../../protocol/call.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { failed, type Outcome } from "../../../protocol/outcome.ts";
import { HANDLE_PREFIX, staleHandle } from "../../../protocol/rounds.ts";
import { toolError } from "../../../protocol/tool-results.ts";
import { RUN_CODE } from "../definitions.ts";
import { cpuMs, type Ending, type Failure, type FromThread, PARALLEL_CALLS, type ToThread } from "./messages.ts";
import { reportOf } from "./report.ts";
import { ScriptCalls } from "./script-calls.ts";
import type { ScriptThreads, Thread } from "./threads.ts";

export { ScriptThreads } from "./threads.ts";

const WATCH_MS = 100;
/** A thread gets this long to notice by itself that the time is up, which gives the line. */
const GRACE_MS = 750;

interface End {
  ending: Ending;
  reusable: boolean;
  /** Whether the script had calls open. */
  leftCalls?: boolean;
  logged: string;
}

export async function runCode(context: CallContext, threads: ScriptThreads, dispatcher: Dispatcher): Promise<Outcome> {
  const { call } = context;
  const { limits } = context.snapshot.config;
  const code = call.arguments?.get("code")?.string;
  // A round whose script is not parked here, as after a restart, must not run it again.
  if (call.params.get("requestState")?.string?.startsWith(HANDLE_PREFIX)) throw staleHandle();
  if (!code?.trim()) return toolError(`${RUN_CODE} needs "code": the body of an async JavaScript function.`);
  const calls = new ScriptCalls(context, dispatcher);
  let thread: Thread | undefined;
  let end: End | undefined;
  try {
    thread = await threads.acquire(call);
    end = thread && (await supervise(thread.worker, code, call, calls, limits));
  } finally {
    calls.close();
    threads.release(call, thread, end?.reusable ?? false);
  }
  if (call.aborted?.forModel) return toolError(`${call.aborted.message}\n${calls.summary}`);
  if (call.aborted) return failed(call.aborted);
  return reportOf({ ...(end as End), code, calls: calls.summary }, limits);
}

/** Makes the script's calls until it ends. A thread that is stuck in the engine's native code is given up from here. */
async function supervise(worker: Worker, code: string, call: Call, calls: ScriptCalls, limits: Limits): Promise<End> {
  const { promise, resolve } = Promise.withResolvers<Omit<End, "logged">>();
  const stop = (why: Omit<Failure, "type">): void => resolve({ ending: { type: "failed", ...why }, reusable: false });
  const onError = (thrown: unknown): void => stop({ message: messageOf(thrown) });
  let [begun, open, isOver, logged] = [0, 0, false, ""];
  const answer = async (id: number, name: string, args: string): Promise<void> => {
    const json = await inTurns(copiedInSlices(await calls.make(name, args)));
    open--;
    // The thread may be running another caller's script by now.
    if (!isOver) worker.postMessage({ type: "answer", id, json } satisfies ToThread, [json]);
  };
  const onMessage = (message: FromThread): void => {
    if (message.type === "end") resolve({ ...message, leftCalls: open > 0 });
    else if (message.type === "log") logged += message.text;
    else if (++begun > limits.scriptCalls) stop({ message: `It passed limits.scriptCalls (${limits.scriptCalls}).` });
    else if (++open > PARALLEL_CALLS) stop({ message: "It has too many calls open." });
    else answer(message.id, message.name, message.json).catch(onError);
  };
  let allowedMs: number | undefined;
  const checkTime = (usage: NodeJS.CpuUsage): void => {
    allowedMs ??= cpuMs(usage) + limits.scriptTime + GRACE_MS;
    if (cpuMs(usage) > allowedMs) stop({ limit: "scriptTime" });
  };
  // A thread that is still starting has no usage to give.
  const watch = setInterval(() => worker.cpuUsage().then(checkTime, () => {}), WATCH_MS);
  const stopListening = call.onAbort(onError);
  worker.on("message", onMessage).on("error", onError);
  worker.postMessage({ type: "run", code, timeMs: limits.scriptTime } satisfies ToThread);
  try {
    return { ...(await promise), logged };
  } finally {
    isOver = true;
    clearInterval(watch);
    stopListening();
    worker.off("message", onMessage).off("error", onError);
  }
}
