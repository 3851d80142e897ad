import { ConfigError, type Problem } from "../../config/error.ts";
import type { Config, ServerConfig } from "../../config/types.ts";
import type { Feature } from "../../gateway/feature.ts";
import type { Snapshot } from "../../gateway/snapshot.ts";
import type { Json } from "../../json/json.ts";
import { LARGE_BYTES, SMALL_BYTES } from "../../json/pieces.ts";
import { messageOf } from "../../protocol/errors.ts";
import { failed, type Outcome } from "../../protocol/outcome.ts";
import type { Finder } from "../../secrets/spans.ts";
import { RedactionThread } from "./redaction-thread.ts";
import type { Redactor, Rules } from "./redactor.ts";
import { settings } from "./settings.ts";

const MAX_FORMER_SERVERS = 64;

interface Compiled extends Rules {
  engine: typeof import("./engine.ts");
}

interface State {
  /** Large messages have a thread of their own, so that the others do not wait behind them. */
  threads: { medium: RedactionThread; large: RedactionThread };
  /** The config's servers, then earlier entries with other secrets: a draining process or a task may yet repeat one. */
  servers: readonly ServerConfig[];
}

/** Applies `policy.redactResults` to all that servers say. */
export const redaction: Feature<State, Compiled | undefined> = {
  settings,

  compile: (config) => (config.policy.redactResults.length === 0 ? undefined : compileRules(config)),

  catalog: ({ servers }, rules) => rules?.engine.listHooks(rules, servers) ?? {},

  secretFinders: (rules) => [...(rules?.patterns.values() ?? [])],

  shared: {
    name: "redaction",
    of: ({ policy }) => policy.redactResults,
    apply: (own, redactResults: typeof own.policy.redactResults) => ({
      ...own,
      policy: { ...own.policy, redactResults },
    }),
  },

  start: () => ({ threads: { medium: new RedactionThread(), large: new RedactionThread() }, servers: [] }),

  hooks({ config, compiled: rules, state, gateway: { snapshot } }) {
    const { medium, large } = state.threads;
    const stop = async (): Promise<void> => void (await Promise.all([medium.stop(), large.stop()]));
    const offThread = (message: Json, { settings }: Redactor): Promise<Json> | undefined => {
      const thread = message.size > LARGE_BYTES ? large : medium;
      return message.size <= SMALL_BYTES || thread.isFull ? undefined : thread.redact(message, settings);
    };
    const prepared = new WeakMap<Json, Json>();
    const servers = withFormer(config.servers, state.servers);
    state.servers = servers;
    if (!rules) return { stop };
    const current = new rules.engine.Redactor(rules, servers);
    const joined = new WeakMap<Snapshot, Redactor>();
    /** For a call that a reload has overtaken: the rules that it began under hold too. */
    const since = (began: Snapshot): Redactor => {
      const earlier = began.of(redaction);
      const patterns = new Map([...(earlier?.patterns ?? []), ...rules.patterns]);
      const secrets = rules.secrets || earlier?.secrets === true;
      return new rules.engine.Redactor({ secrets, patterns }, withFormer(servers, began.config.servers));
    };
    return {
      authorize: rules.engine.refuseWriteBack,
      result({ call, instance, snapshot: began }, outcome) {
        const redactor = began === snapshot ? current : joined.getOrInsertComputed(began, since);
        if (outcome.kind === "failed") return failed(outcome.error.scrubbed(redactor.scrub));
        const given = outcome.kind === "error" ? outcome.error : outcome.result;
        const replace = (clean: Json): Outcome =>
          outcome.kind === "error" ? { ...outcome, error: clean } : { ...outcome, result: clean };
        // A resource's next update must not overtake its old content.
        const inOrder = call.method === "resources/read" && instance.subscribed;
        return (inOrder ? undefined : offThread(given, redactor))?.then(replace) ?? replace(redactor.redact(given));
      },
      prepareServerMessage: (params) => offThread(params, current)?.then((clean) => prepared.set(params, clean)),
      serverMessage: (params) => prepared.get(params) ?? current.redact(params),
      serverText: current.scrubForLog,
      stop,
    };
  },
};

function withFormer(servers: readonly ServerConfig[], earlier: readonly ServerConfig[]): ServerConfig[] {
  const known = new Set(servers.flatMap(({ secrets }) => secrets));
  const former = earlier.filter(({ secrets }) => secrets.some((secret) => !known.has(secret)));
  return [...servers, ...former.slice(0, MAX_FORMER_SERVERS)];
}

/** Throws a `ConfigError` that lists every bad pattern. */
async function compileRules({ path, policy: { redactResults } }: Config): Promise<Compiled> {
  const engine = await import("./engine.ts");
  const patterns = new Map<string, Finder>();
  const problems: Problem[] = [];
  for (const [index, entry] of redactResults.entries()) {
    if (entry === "secrets") continue;
    try {
      patterns.set(entry.pattern, await engine.patternFinder(entry.pattern));
    } catch (error) {
      const message = `policy.redactResults[${index}].pattern is not valid RE2: ${messageOf(error)}.`;
      problems.push({ ...entry.position, message });
    }
  }
  if (problems.length > 0) throw new ConfigError(path, problems);
  return { secrets: redactResults.includes("secrets"), patterns, engine };
}
