// Under `stdio` the gateway serves one window of one client, and the window has a project.
import { fileURLToPath } from "node:url";
import { launchProject, type Project, projectIn } from "../config/project.ts";
import { EMPTY_OBJECT, Json } from "../json/json.ts";
import { amend, objectOf } from "../json/splice.ts";
import type { Call } from "../protocol/call.ts";
import type { Client } from "../protocol/client.ts";
import type { Outcome } from "../protocol/outcome.ts";
import { log } from "../telemetry/log.ts";
import type { ProjectSource } from "../upstream/pool/instance-launch.ts";
import { ROOTS } from "../upstream/questions.ts";
import { withTimeout } from "../util/timeout.ts";

/** How long requests wait for the client's roots. A later answer still moves the window. */
const ROOTS_WAIT_MS = 5000;
/** A modern client cannot announce new roots, so it is asked again when its answer is this old. */
const ROOTS_FRESH_MS = 1000;
/** The requests that a modern client can be asked something in. */
const HAVE_ROUNDS = ["tools/call", "prompts/get", "resources/read"];
const ROOTS_KEY = "manifold/roots";
const ASK_FOR_ROOTS: Outcome = {
  kind: "input_required",
  result: Json.of({ resultType: "input_required", inputRequests: { [ROOTS_KEY]: { method: ROOTS } } }),
};

/** Finds the project: the client's first root, else the folder that the gateway was started in. */
export class Window implements ProjectSource {
  /** What the client calls itself. */
  client = "";
  private readonly launched = launchProject();
  project: Project = this.launched;
  roots: Json | undefined;
  /** Set while the client's answer may yet change `project`. */
  settling: Promise<void> | undefined;
  /** How often the client has been asked. */
  private asked = 0;
  /** When a modern client last gave its roots. */
  private answeredAt = Number.NEGATIVE_INFINITY;
  private readonly onSettled: () => void;
  private readonly onRootsChanged: (client: Client) => void;

  constructor(onSettled: () => void, onRootsChanged: (client: Client) => void) {
    this.onRootsChanged = onRootsChanged;
    this.onSettled = onSettled;
  }

  /** Asks a client that has a session for its roots: at the start, and when it says that they have changed. */
  askForRoots(client: Client): void {
    this.client ||= client.name;
    if (!client.ask || !client.capabilities.declared.roots) return;
    const turn = ++this.asked;
    const answered = client.ask({ method: ROOTS, params: EMPTY_OBJECT, signal: new AbortController().signal }).then(
      (answer) => turn === this.asked && this.settle(answer.kind === "error" ? undefined : answer.result),
      () => {},
    );
    const settling: Promise<void> = withTimeout(answered, { milliseconds: ROOTS_WAIT_MS, message: false }).then(() => {
      if (this.settling !== settling) return this.settling;
      this.settling = undefined;
      return this.onSettled();
    });
    this.settling = settling;
  }

  /**
   * Runs `proceed` once the project is known. Returns nothing if the call need not wait. A modern client can be asked
   * only in a round of a call, so its lists are those of the launch folder until its first call.
   */
  hold(call: Call, needsProject: boolean, proceed: (call: Call) => Promise<Outcome>): Promise<Outcome> | undefined {
    const { client, method, params } = call;
    this.client ||= client.name;
    if (!needsProject) return undefined;
    if (this.settling) return this.settling.then(() => proceed(call));
    if (!call.stateless || !client.capabilities.declared.roots || !HAVE_ROUNDS.includes(method)) return undefined;
    const responses = params.get("inputResponses");
    const roots = responses?.get(ROOTS_KEY);
    if (!roots) {
      const isFresh = performance.now() - this.answeredAt < ROOTS_FRESH_MS;
      return isFresh || responses || params.get("requestState") ? undefined : Promise.resolve(ASK_FOR_ROOTS);
    }
    this.answeredAt = performance.now();
    const before = this.roots;
    if (roots.text !== before?.text) {
      this.settle(roots);
      if (before) this.onRootsChanged(client);
    }
    const others = responses?.members.filter(({ key }) => key !== ROOTS_KEY) ?? [];
    const inputResponses = others.length > 0 ? objectOf(others.map((each) => [each.key, each])) : undefined;
    return proceed(call.child(method, amend(params, { inputResponses }), call.source));
  }

  private settle(answer: Json | undefined): void {
    const list = answer?.get("roots");
    const uri = list?.isArray ? list.each().next().value?.get("uri")?.string : undefined;
    this.roots = list?.isArray ? answer?.detach() : undefined;
    this.project = (uri && projectAt(uri)) || this.launched;
    if (!this.settling) this.onSettled();
  }
}

function projectAt(uri: string): Project {
  try {
    return projectIn(fileURLToPath(uri), "the client's first root is");
  } catch {
    log.warn("The client's first root is not a folder on this machine, so the window has no project.");
    return { missing: "the client's first root is not a folder on this machine." };
  }
}
