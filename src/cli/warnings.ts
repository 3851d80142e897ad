// The gateway's log, for a person who runs one command: each message once, as a plain line on stderr.
import { divertLog, type LogLine } from "../telemetry/log.ts";
import { printable } from "../telemetry/printable.ts";
import { complain } from "./output.ts";

const LABELS = { debug: "", info: "", warn: "warning: ", error: "error: " };
const seen = new Set<string>();
let held: LogLine[] | undefined;
/** The call's failure, which a warning need not repeat. */
let failure = "";

function show({ level, server, text }: LogLine): void {
  // By sentence, since a failure puts "The call was not made." between them.
  if (server && text.split(". ").every((sentence) => failure.includes(sentence))) return;
  const about = server && !text.includes(`"${server}"`) ? `Server "${server}": ` : "";
  complain(printable(`${LABELS[level]}${about}${text}`));
}

export function printLogPlainly(): void {
  divertLog((line) => {
    const key = `${line.server} ${line.text}`;
    if (seen.has(key)) return;
    seen.add(key);
    if (held && line.server) held.push(line);
    else show(line);
  });
}

/** Holds back warnings about servers until a call has ended. Give the function returned the call's failure, if it had one. */
export function holdServerWarnings(): (message?: string) => void {
  held = [];
  return (message = "") => {
    failure = message;
    held?.forEach(show);
    held = undefined;
  };
}
