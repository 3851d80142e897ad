import { stringify } from "yaml";
import type { Config } from "../../config/types.ts";
import { damageAdvice, lockPath } from "../../features/lock/lock-file.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { runTests } from "../../policy/tests.ts";
import { extensionOf, LIST_KINDS } from "../../protocol/lists.ts";
import { FEATURES } from "../../runtime/features.ts";
import { capabilitiesOfClient, knownClients } from "../../setup/clients/handshakes.ts";
import { type Examination, examine } from "../../setup/doctor/examination.ts";
import type { Finding } from "../../setup/doctor/finding.ts";
import { listFindings } from "../../setup/doctor/lists.ts";
import { type MarkProposal, proposeMarks } from "../../setup/doctor/marks.ts";
import { ownFileFindings } from "../../setup/doctor/own-files.ts";
import { ruleFindings } from "../../setup/doctor/rules.ts";
import { schemaFindings } from "../../setup/doctor/schemas.ts";
import { settingFindings } from "../../setup/doctor/settings.ts";
import { KINDS_OF_CLIENT } from "../../upstream/pool/inspection.ts";
import { silenceLog, withGateway } from "../local-client.ts";
import { count, EXIT, type Options, print, printJson, printLabelled, table } from "../output.ts";
import { Progress } from "../progress.ts";

export function doctor(options: Options): Promise<void> {
  silenceLog();
  return withGateway(options, async (gateway, _, interrupted) => {
    const { config, snapshot } = gateway;
    const [examinations, faults] = await Promise.all([
      examineAll(gateway, interrupted),
      Promise.all(FEATURES.map((feature) => feature.diagnose?.(config) ?? [])),
    ]);
    const { failed, skipped } = runTests(config, snapshot.policy);
    const findings: Finding[] = [
      ...examinations.flatMap((examination) => examination.findings),
      ...listFindings(config, examinations),
      ...schemaFindings(snapshot, examinations),
      ...failed.map(({ message }): Finding => ({ level: "error", message })),
      ...skipped.map((message): Finding => ({ level: "warning", message })),
      ...ruleFindings(snapshot, examinations),
      ...settingFindings(snapshot, examinations),
      ...ownFileFindings(config),
      ...faults.flat().map((fault): Finding => ({ level: "error", ...fault })),
    ];
    if (config.lock?.damage)
      findings.push({ level: "error", message: `${lockPath(config.path)} ${damageAdvice(config)}` });
    const ok = findings.every(({ level }) => level !== "error");
    if (!ok) process.exitCode = EXIT.failed;
    const servers = examinations.map(({ server, vitals }) => ({ name: server.name, up: Boolean(vitals), ...vitals }));
    const proposal = proposeMarks(config, examinations);
    if (options.json) printJson(JSON.stringify({ ok, config: config.path, servers, findings, proposal }));
    else report(config, examinations, findings, proposal);
  });
}

function examineAll(gateway: Gateway, interrupted: AbortSignal): Promise<Examination[]> {
  const names = gateway.config.servers.map(({ name }) => name);
  const progress = new Progress("Starting", names);
  // Connecting as this machine's clients too fills the cache for them.
  const clients = [...KINDS_OF_CLIENT, ...knownClients().map(capabilitiesOfClient)];
  const examinations = gateway.operator
    .survey(LIST_KINDS, interrupted, { clients, probe: true })
    .map(async ({ server, listings }) => {
      const examination = await examine(gateway.snapshot, server, listings);
      interrupted.throwIfAborted();
      progress.done(server.name, examination.vitals ? "up" : "failed");
      return examination;
    });
  return Promise.all(examinations).finally(() => progress.stop());
}

function report(
  { discovery }: Config,
  examinations: readonly Examination[],
  findings: readonly Finding[],
  proposal?: MarkProposal,
): void {
  const heading = ["SERVER", "ERA", "START", "TOOLS", "PROMPTS", "RESOURCES", "TEMPLATES", "TOKENS"];
  print(`${table([heading, ...examinations.map(rowOf)])}\n`);
  const errors = findings.filter(({ level }) => level === "error");
  const warnings = findings.filter(({ level }) => level === "warning");
  for (const { level, server, message, fix } of [...errors, ...warnings]) {
    const named = !server || message.includes(`"${server}"`) || message.startsWith("servers.");
    const text = `${named ? "" : `${server}: `}${message}${fix ? `\n  ${fix}` : ""}\n`;
    printLabelled(level === "error" ? "red" : "yellow", `${level}:`, text);
  }
  if (proposal) {
    const policy = { marks: proposal.marks, rules: [proposal.rule] };
    // The reader edits each list separately, which an alias would not allow.
    const yaml = stringify({ policy }, { lineWidth: 0, aliasDuplicateObjects: false });
    print(
      `To be asked before a misled model can send private data out, start from this. It is drawn from the tools' annotations, so check it:\n\n${yaml}`,
    );
  }
  const up = examinations.flatMap(({ vitals }) => vitals ?? []);
  const total = (key: "tools" | "tokens"): number => up.reduce((sum, vitals) => sum + vitals[key], 0);
  const offer = `${count(total("tools"), "tool")}, about ${count(total("tokens"), "token")} of context`;
  const tally = `${count(errors.length, "error")}, ${count(warnings.length, "warning")}.`;
  // Or the same figure as before would suggest that discovery saves nothing.
  const proviso = discovery === "list" ? "" : ` without discovery: ${discovery}`;
  const state = `${up.length} of ${count(examinations.length, "server")} up: ${offer}${proviso}.`;
  printLabelled(errors.length > 0 ? "red" : "green", tally, state);
}

function rowOf({ server, vitals }: Examination): string[] {
  if (!vitals) return [server.name, "failed"];
  const { era, protocolVersion, startMs, tokens } = vitals;
  const counts = LIST_KINDS.filter((kind) => !extensionOf(kind)).map((kind) => String(vitals[kind]));
  return [server.name, `${era} ${protocolVersion}`, `${startMs} ms`, ...counts, `~${tokens}`];
}
