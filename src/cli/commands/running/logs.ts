import { setTimeout as sleep } from "node:timers/promises";
import { windowLabel } from "../../../admin/window-label.ts";
import { locateConfig } from "../../../config/locate.ts";
import { stateDir } from "../../../state/folder.ts";
import { printable } from "../../../telemetry/printable.ts";
import { logsDir, pruneLogs } from "../../../upstream/logs/files.ts";
import { type LogEntry, LogReader, loggedServers } from "../../../upstream/logs/reader.ts";
import { complain, type Options, write } from "../../output.ts";

const POLL_MS = 200;
const LINES_BEFORE_FOLLOWING = 10;

interface LogsOptions extends Options {
  follow?: boolean;
  lines?: number;
}

export async function logs(name: string, options: LogsOptions): Promise<void> {
  const { follow, json } = options;
  const config = options.config === undefined ? undefined : locateConfig(options.config, { workingFolder: true });
  // A folder that cannot be changed can still be read.
  await pruneLogs(logsDir(stateDir())).catch(() => {});
  const reader = new LogReader(stateDir(), name, config);
  const kept = await reader.read();
  if (kept.length === 0) {
    await requireKnown(name, options);
    complain(`Nothing is logged for "${name}"${follow ? " yet" : ""}.`);
  }
  const most = options.lines ?? (follow ? LINES_BEFORE_FOLLOWING : kept.length);
  const show = (entries: LogEntry[]): Promise<boolean> | true =>
    entries.length === 0 || write(entries.map((entry) => `${json ? asJson(entry) : asText(entry)}\n`).join(""));
  let isRead = await show(kept.slice(Math.max(0, kept.length - most)));
  while (follow && isRead) {
    await sleep(POLL_MS);
    isRead = await show(await reader.read());
  }
}

async function requireKnown(name: string, options: Options): Promise<void> {
  const { localDashboard } = await import("../../local-dashboard.ts");
  const { statuses } = await import("../status.ts");
  const { requireServer } = await import("./names.ts");
  const running = (await statuses(localDashboard(options))).flatMap(({ servers }) => servers.map(({ name }) => name));
  requireServer(name, [...running, ...(await loggedServers(stateDir()))], options);
}

function asJson(entry: LogEntry): string {
  return printable(JSON.stringify({ ...entry, time: new Date(entry.time).toISOString() }));
}

/** The mark before the text keeps a server's line from passing for the gateway's own. */
function asText(entry: LogEntry): string {
  const { time, mode, pid, kind, text } = entry;
  const origin = [mode, pid, windowLabel(entry)].filter(Boolean).join(" ");
  const line = `${new Date(time).toISOString()} [${origin}] ${kind === "event" ? "*" : "|"} ${text}`;
  return line.split("\t").map(printable).join("\t");
}
