import { listOf } from "../../catalog/table.ts";
import { cacheHints } from "../../gateway/cache-hints.ts";
import type { ServerCall } from "../../gateway/call-context.ts";
import { notFound } from "../../gateway/failures.ts";
import type { Feature } from "../../gateway/feature.ts";
import type { View } from "../../gateway/view.ts";
import { withItemsInSlices } from "../../json/items.ts";
import { inTurns, mapInSlices } from "../../json/pieces.ts";
import { amend, quote, withMembers } from "../../json/splice.ts";
import type { Call } from "../../protocol/call.ts";
import { type Complete, fail, failed, type Outcome } from "../../protocol/outcome.ts";
import { filesOf, GET_SKILL, READ_DIRECTORY, SKILLS } from "../../protocol/skills.ts";
import type { Instance } from "../../upstream/pool/instance.ts";
import { RedactedFiles } from "./redacted-files.ts";
import { exposedUri, shownSkill, unambiguous } from "./shown.ts";

/** The Skills extension. A skill is routed and governed as its `SKILL.md` is, and each of its files as a resource. */
export const skills: Feature = {
  carries: [SKILLS],

  hooks({ config, gateway: { dispatcher, pipeline } }) {
    const redacted = config.policy.redactResults.length > 0 ? new RedactedFiles() : undefined;
    const forward = (call: Call, view: View): Promise<Outcome> => dispatcher.forward(call, view, "resources");
    /** Redaction may have changed a digest by the time that the result comes here. */
    const unredacted = new WeakMap<ServerCall, Outcome>();
    return {
      extensions: (servers) => ({ [SKILLS]: settingsFor(servers) }),
      methods: {
        "skills/list": (_call, view) => list(view, redacted),
        [GET_SKILL]: forward,
        [READ_DIRECTORY]: forward,
      },
      send:
        redacted &&
        ((context) => {
          if (context.call.method !== GET_SKILL) return undefined;
          return context.instance
            .call(context, pipeline.beforeSend)
            .then((outcome) => unredacted.getOrInsert(context, outcome));
        }),
      result(context, outcome) {
        const { method } = context.call;
        if (outcome.kind !== "complete") return outcome;
        if (method === GET_SKILL) return withShownSkill(context, outcome, unredacted.get(context), redacted);
        return method === READ_DIRECTORY ? withShownChildren(context, outcome) : outcome;
      },
    };
  },
};

/** `directoryRead` is a promise about every skill, so every server must make it. */
function settingsFor(servers: readonly Instance[]): object | undefined {
  const declared = servers.flatMap(({ info }) => info?.capabilities.get("extensions")?.get(SKILLS) ?? []);
  if (declared.length === 0) return undefined;
  return declared.every((each) => each.get("directoryRead")?.isTrue) ? { directoryRead: true } : {};
}

async function list(view: View, redacted: RedactedFiles | undefined): Promise<Outcome> {
  await view.refresh("skills");
  await Promise.all(view.pendingLists("resources", view.taken("resources")));
  const { entries } = view.visibleTable("skills");
  const asRead = entries.map(({ route: { server, definition } }) => {
    const instance = view.instances.get(server.name);
    return definition && instance && redacted ? redacted.skill(view, instance, definition) : definition;
  });
  const definitions = await view.keepAliveDuring(Promise.all(asRead));
  const shown = await inTurns(
    mapInSlices(entries, ({ route }, at) =>
      definitions[at] ? [shownSkill(view, unambiguous(view, route), definitions[at])] : [],
    ),
  );
  return { kind: "complete", result: await inTurns(listOf("skills", shown.flat())), cache: cacheHints(view, "skills") };
}

async function withShownSkill(
  context: ServerCall,
  outcome: Complete,
  original: Outcome | undefined,
  redacted?: RedactedFiles,
): Promise<Outcome> {
  const { view, route, instance, requestedName } = context;
  const given = (original?.kind === "complete" ? original : outcome).result.get("skill");
  const { definitionSize } = view.snapshot.config.limits;
  if (!given?.isObject || given.size > definitionSize) {
    return fail("bad_reply", `Server "${route.server.name}" sent no skill, or one larger than limits.definitionSize.`);
  }
  const skill = redacted ? await redacted.skill(view, instance, given) : given;
  if (!skill) return failed(notFound("resources", requestedName, "policy.redactResults"));
  // The skill need not be in any list, so this is how its files are found.
  for (const file of filesOf(skill)) view.resources.noteLink(route.server.name, file.get("uri")?.string ?? "");
  return withCacheHints({ ...outcome, result: amend(outcome.result, { skill: shownSkill(view, route, skill) }) });
}

async function withShownChildren({ view, route }: ServerCall, outcome: Complete): Promise<Outcome> {
  const server = route.server.name;
  const shown = withItemsInSlices(outcome.result, "resources", (child) => {
    const uri = child.get("uri")?.string;
    if (uri === undefined || !view.allowsResource(server, uri)) return undefined;
    const exposed = route.exposed === route.name ? view.resources.noteLink(server, uri) : exposedUri(route, uri);
    return exposed === uri ? child : withMembers(child, { uri: quote(exposed) });
  });
  return withCacheHints({ ...outcome, result: await inTurns(shown) });
}

/** A modern client requires them, and a legacy server gives none. */
function withCacheHints(outcome: Complete): Complete {
  return outcome.result.get("resultType") ? outcome : { ...outcome, cache: { ttlMs: 0, cacheScope: "private" } };
}
