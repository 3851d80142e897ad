// The gateway's log, for a person who runs one command: each message once, as a plain line on stderr.
import { divertLog, type LogLine } from "../telemetry/log.ts";
import { printable } from "../telemetry/printable.ts";
import { complain } from "./output.ts";

const LABELS = { debug: "", info: "", warn: "warning: ", error: "error: " };
const seen = new Set<string>();
let held: LogLine[] | undefined;

function show({ level, server, text }: LogLine): void {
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

/** A call's failure may say what a warning does. The function returned prints the warnings that `said` does not hold. */
export function holdServerWarnings(): (said?: string) => void {
  held = [];
  return (said = "") => {
    // By sentence, since a failure puts "The call was not made." between them.
    const isSaid = ({ text }: LogLine): boolean => text.split(". ").every((sentence) => said.includes(sentence));
    for (const line of held ?? []) if (!isSaid(line)) show(line);
    held = undefined;
  };
}
