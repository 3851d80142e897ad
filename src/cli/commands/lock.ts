import { chmod, rename } from "node:fs/promises";
import { ConfigError } from "../../config/error.ts";
import { type Change, differences, noPins, pinsOf } from "../../features/lock/lock.ts";
import { lockPath, lockText, PINNED, PINNED_KINDS, type Pins } from "../../features/lock/lock-file.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { readableDiff } from "../../json/readable.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { writeStateFile } from "../../state/files.ts";
import { silenceLog, withGateway } from "../local-client.ts";
import { complain, count, EXIT, type Options, print, printJson } from "../output.ts";

export function lock(options: Options & { check?: boolean }): Promise<void> {
  silenceLog();
  return withGateway(options, async (gateway, _, interrupted) => {
    const path = lockPath(gateway.config.path);
    const file = gateway.config.lock;
    if (options.check && !file) throw new Error(`${path} does not exist. Write it with \`manifold lock\`.`);
    if (options.check && file?.damage) throw new Error(ConfigError.about(path, file.damage).message);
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
    else if (changes.length > 0) print(`${count(changes.length, "difference")}. To accept, run \`manifold lock\`.`);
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
  return [title, ...readableDiff(pinned, current), ""].join("\n");
}
