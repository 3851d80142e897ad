import { chmod, rename } from "node:fs/promises";
import { ConfigError } from "../../config/error.ts";
import { lockCommand } from "../../features/lock/command.ts";
import { type Change, differences, noPins, pinsOf } from "../../features/lock/lock.ts";
import { damageAdvice, lockPath, lockText, PINNED, PINNED_KINDS, type Pins } from "../../features/lock/lock-file.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { type Hunk, type Part, readableDiff } from "../../json/diff.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { writeStateFile } from "../../state/files.ts";
import { silenceLog, withGateway } from "../local-client.ts";
import { complain, count, EXIT, type Options, print, printJson } from "../output.ts";

/** Characters on each side of a changed word. */
const CONTEXT = 24;

export function lock(options: Options & { check?: boolean }): Promise<void> {
  silenceLog();
  return withGateway(options, async (gateway, _, interrupted) => {
    const path = lockPath(gateway.config.path);
    const accept = lockCommand(gateway.config.path);
    const file = gateway.config.lock;
    if (options.check && !file) throw new Error(`${path} does not exist. Write it with \`${accept}\`.`);
    const damage = damageAdvice(gateway.config);
    if (options.check && damage) throw new Error(ConfigError.about(path, damage).message);
    const pinned = file?.servers ?? new Map<string, Pins>();
    const { current, unreached } = await currentPins(gateway, pinned, interrupted);
    interrupted.throwIfAborted();
    const changes = [...new Set([...pinned.keys(), ...current.keys()])]
      .sort()
      .flatMap((name) => differences(name, pinned.get(name) ?? noPins(), current.get(name) ?? noPins()));
    if (!options.check) await writeStateFile(path, lockText(current), publishForAll);

    const ok = unreached.length === 0 && !(options.check && changes.length > 0);
    if (!ok) process.exitCode = EXIT.failed;
    if (options.json) return printJson(JSON.stringify({ ok, lock: path, changes, unreached }));
    if (file && !file.damage) for (const change of changes) print(describe(change));
    for (const { server, error } of unreached) {
      const effect = pinned.has(server) ? "Its pins stay as they were." : "It has no pins, so its tools are held back.";
      complain(`${error.includes(`"${server}"`) ? "" : `${server}: `}${error}\n  ${effect}`);
    }
    const counts = PINNED_KINDS.flatMap((kind) => {
      const total = [...current.values()].reduce((sum, pins) => sum + pins[kind].size, 0);
      return total > 0 || kind === "tools" ? count(total, PINNED[kind]) : [];
    });
    if (!options.check) print(`Pinned ${counts.join(" and ")} of ${count(current.size, "server")} in ${path}.`);
    else if (changes.length > 0) print(`${count(changes.length, "difference")}. To accept, run \`${accept}\`.`);
    else if (ok) print(`The servers match ${path}.`);
  });
}

/** A server that cannot be read keeps the pins that it has. */
async function currentPins(
  gateway: Gateway,
  pinned: ReadonlyMap<string, Pins>,
  interrupted: AbortSignal,
): Promise<{ current: Map<string, Pins>; unreached: { server: string; error: string }[] }> {
  const current = new Map<string, Pins>();
  const unreached: { server: string; error: string }[] = [];
  await Promise.all(
    gateway.operator.survey(PINNED_KINDS, interrupted).map(async ({ server, listings }) => {
      try {
        current.set(server.name, pinsOf(server, await listings));
      } catch (error) {
        unreached.push({ server: server.name, error: GatewayError.from(error).withDiagnosis });
        const before = pinned.get(server.name);
        if (before) current.set(server.name, before);
      }
    }),
  );
  return { current, unreached };
}

/** The gateway may run as another user than the one who wrote its lock. */
async function publishForAll(draft: string, path: string): Promise<void> {
  await chmod(draft, 0o644);
  await rename(draft, path);
}

function describe({ server, list, tool, kind, pinned, current }: Change): string {
  const item = list ? `the ${PINNED[list]} ${tool} of ${server}` : `${server}/${tool}`;
  const title = `${kind}: ${tool === undefined ? `the instructions of ${server}` : item}`;
  return [title, ...readableDiff(pinned, current).flatMap(linesOf), ""].join("\n");
}

function linesOf(hunk: Hunk): string[] {
  const signed = (sign: string, text: string): string[] =>
    text ? text.split("\n").map((line) => `${sign} ${line}`) : [];
  if ("same" in hunk) return signed(" ", hunk.same);
  return [...signed("-", hunk.removed), ...signed("+", hunk.added), ...signed("~", hunk.words.map(marked).join(""))];
}

/** As `git diff --word-diff` writes it, with only a little of what is the same. */
function marked({ text, sign }: Part, at: number, all: Part[]): string {
  if (sign) return sign === "-" ? `[-${text}-]` : `{+${text}+}`;
  const characters = [...text];
  if (characters.length <= 2 * CONTEXT) return text;
  const head = at > 0 ? characters.slice(0, CONTEXT) : [];
  const tail = at < all.length - 1 ? characters.slice(-CONTEXT) : [];
  return [...head, "…", ...tail].join("");
}
