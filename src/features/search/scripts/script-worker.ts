// A thread that runs one script at a time, each in a QuickJS runtime of its own.
import { parentPort, workerData } from "node:worker_threads";
import variant from "@jitl/quickjs-ng-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSHandle,
  type QuickJSSyncVariant,
  Scope,
} from "quickjs-emscripten-core";
import { lowerThreadPriority } from "../../../platform/thread-priority.ts";
import { ASYNC_PROGRAM, type Program, programOf } from "./compile.ts";
import { cpuMs, type Ending, type FromThread, type Given, LOG_CHARACTERS, type ToThread } from "./messages.ts";
import { PRELUDE } from "./prelude.ts";

const PAGE_BYTES = 65_536;
/** What the engine is built to start with. */
const INITIAL_PAGES = 256;
/** Its own data and stack. */
const ENGINE_PAGES = 96;
const STACK_BYTES = 1024 * 1024;
/** WebAssembly never gives memory back, so a thread that has grown past this is not used again. */
const REUSABLE_BYTES = 48 * 1024 * 1024;
const ORDINARY_ERROR = /^(Type|Reference|Syntax|Range)?Error: /;

/** The bound is set here because this build of QuickJS cannot add up the sizes of its allocations. */
class BoundedMemory extends WebAssembly.Memory {
  isFull = false;

  override grow(pages: number): number {
    this.isFull = true;
    const before = super.grow(pages);
    this.isFull = false;
    return before;
  }
}

const maximum = Math.max(INITIAL_PAGES, Math.ceil((workerData as number) / PAGE_BYTES) + ENGINE_PAGES);
const memory = new BoundedMemory({ initial: INITIAL_PAGES, maximum: Math.min(maximum, 32_768) });
// The package's types describe its CommonJS build.
const engine = await newQuickJSWASMModuleFromVariant(
  newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory: memory }),
);
// With few cores, a script that spins would otherwise keep other callers' calls waiting for one.
// Not before the engine is read, which may start libuv's threads: they would inherit the priority.
lowerThreadPriority();
// Node's notice that stripping types is experimental would land in the gateway's log.
process.removeAllListeners("warning");
const post = (message: FromThread): void => parentPort?.postMessage(message);

class Script {
  private readonly scope = new Scope();
  private readonly vm = this.scope.manage(engine.newContext());
  private readonly guest: QuickJSHandle;
  private ending: Ending | undefined;
  private openCalls = 0;
  private logged = 0;
  /** In the thread's CPU time, which passes neither while it waits for a call nor while it waits for a core. */
  private deadline: number;

  constructor(timeMs: number) {
    const { vm, scope } = this;
    this.deadline = cpuMs(process.threadCpuUsage()) + timeMs;
    vm.runtime.setMaxStackSize(STACK_BYTES);
    vm.runtime.setInterruptHandler(() => this.checkTime());
    const send = vm.newFunction("send", (id, name, json) => {
      if (this.ending) return;
      this.openCalls++;
      post({ type: "call", id: vm.getNumber(id), name: vm.getString(name), json: vm.getString(json) });
    });
    const end = vm.newFunction("end", (how, text, stack) => {
      const given = vm.getString(how) as Given | "failed";
      this.ending ??=
        given === "failed"
          ? { type: "failed", message: vm.getString(text), stack: vm.getString(stack) }
          : { type: "returned", given, json: vm.getString(text) };
    });
    // Posted at once, since a script that is stopped cannot hand over what it logged.
    const log = vm.newFunction("log", (line) => {
      if (this.ending || this.logged > LOG_CHARACTERS) return;
      const text = `${vm.getString(line).slice(0, LOG_CHARACTERS)}\n`;
      this.logged += text.length;
      post({ type: "log", text });
    });
    const prelude = scope.manage(vm.evalCode(PRELUDE, "prelude").unwrap());
    const host = [send, end, log].map((each) => scope.manage(each));
    this.guest = scope.manage(vm.callFunction(prelude, vm.undefined, host).unwrap());
  }

  /** Computes until the script ends or waits. Returns whether it waits. */
  step(message: ToThread): boolean {
    const { vm } = this;
    if (message.type === "run") {
      const program = programOf(vm, message.code);
      if ("source" in program) this.start(program);
      else this.ending = program;
    } else {
      this.openCalls--;
      using id = vm.newNumber(message.id);
      using json = vm.newString(Buffer.from(message.json).toString());
      this.invoke("answer", id, json);
    }
    while (!this.ending && vm.runtime.hasPendingJob()) vm.runtime.executePendingJobs(100).dispose();
    if (!this.ending && this.openCalls > 0) return true;
    const ending = this.ending ?? { type: "failed", message: "It awaits a promise that nothing will resolve." };
    end(ending, memory.buffer.byteLength <= REUSABLE_BYTES && !memory.isFull && this.dispose());
    return false;
  }

  private start({ source, form }: Program): void {
    using name = this.vm.newString(form);
    using started = this.vm.evalCode(source, "script", ASYNC_PROGRAM);
    this.invoke(started.error ? "fail" : "run", started.error ?? started.value, name);
  }

  private invoke(name: string, ...args: QuickJSHandle[]): void {
    using result = this.vm.callMethod(this.guest, name, args);
    if (result.error && name !== "fail") this.invoke("fail", result.error);
  }

  /** The main thread ends this one on hearing that the time is up, so the engine need not unwind. */
  private checkTime(): boolean {
    if (cpuMs(process.threadCpuUsage()) < this.deadline) return false;
    this.deadline = Number.POSITIVE_INFINITY;
    using error = this.vm.evalCode("new Error().stack", "prelude");
    const stack = error.error ? "" : this.vm.getString(error.value);
    end(this.ending ?? { type: "failed", limit: "scriptTime", stack }, false);
    return false;
  }

  private dispose(): boolean {
    try {
      this.scope.dispose();
      return true;
    } catch {
      return false;
    }
  }
}

function end(ending: Ending, reusable: boolean): void {
  // An engine without memory may be unable even to make its error, or to hand over the returned text.
  // A script that caught that error and went on may since have thrown an ordinary one.
  const isStarved =
    ending.type === "returned"
      ? !ending.json
      : !ending.limit && memory.isFull && !ORDINARY_ERROR.test(ending.message ?? "");
  const stack = ending.type === "failed" ? ending.stack : undefined;
  post({ type: "end", ending: isStarved ? { type: "failed", limit: "scriptMemory", stack } : ending, reusable });
}

let script: Script | undefined;
parentPort?.on("message", (message: ToThread) => {
  try {
    if (message.type === "run") script = new Script(message.timeMs);
    if (!script?.step(message)) script = undefined;
  } catch (thrown) {
    script = undefined;
    end({ type: "failed", message: thrown instanceof RangeError ? "RangeError: stack overflow" : `${thrown}` }, false);
  }
});
