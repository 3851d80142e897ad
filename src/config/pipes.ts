// Files that may never open or end: the pipes that password managers make, and devices. A child process reads each,
// since a thread that is stuck in `open` or `read` cannot be stopped.
import { existsSync, type Stats } from "node:fs";

const WRITER_SECONDS = 3;
/** A password manager may first ask its user. */
const END_SECONDS = 30;
const MAX_MIB = 16;

const READER = `
  const timer = setTimeout(() => process.kill(process.pid, "SIGKILL"), ${WRITER_SECONDS * 1000});
  fs.open(process.argv[1], (error, fd) => {
    clearTimeout(timer);
    if (error) process.exitCode = 1;
    else fs.createReadStream("", { fd }).pipe(process.stdout);
  });`;
const OPTIONS = { env: {}, encoding: "buffer", timeout: END_SECONDS * 1000, maxBuffer: MAX_MIB * 2 ** 20 } as const;

type Content = { bytes: Buffer } | { failure: string };

/** Reading a pipe empties it, and may prompt its owner, so reloads use what it gave the first time. */
const kept = new Map<string, { identity: string; bytes: Buffer }>();
/** Set while `withoutBlocking` runs a load: the pipes that it has tried, and those that it has yet to. */
let deferred: { tried: Map<string, Content>; wanted: Map<string, Stats> } | undefined;

const identityOf = ({ dev, ino }: Stats): string => `${dev}:${ino}`;

export function readPipe(path: string, stats: Stats): Content {
  const known = kept.get(path);
  if (known?.identity === identityOf(stats)) return known;
  if (deferred) {
    const tried = deferred.tried.get(path);
    if (!tried) deferred.wanted.set(path, stats);
    return tried ?? { failure: "has not been read yet." };
  }
  // A shell's `<(command)` is a descriptor of this process, which the child has only if it is handed over.
  const fd = path === "/dev/stdin" ? "0" : /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(path)?.[1];
  try {
    const { execFileSync } = process.getBuiltinModule("node:child_process");
    const bytes = execFileSync(process.execPath, ["-e", READER, fd ? "/dev/stdin" : path], {
      ...OPTIONS,
      stdio: [fd ? Number(fd) : "ignore", "pipe", "ignore"],
    });
    return keep(path, stats, bytes);
  } catch (error) {
    return failureOf(error);
  }
}

/** Runs `load`, and again once the pipes that it names have been read, so that the event loop never waits for one. */
export async function withoutBlocking<T>(load: () => T, signal: AbortSignal): Promise<T> {
  const tried = new Map<string, Content>();
  for (;;) {
    const wanted = new Map<string, Stats>();
    deferred = { tried, wanted };
    try {
      const loaded = load();
      if (wanted.size === 0) return loaded;
    } catch (error) {
      if (wanted.size === 0) throw error;
    } finally {
      deferred = undefined;
    }
    await Promise.all(wanted.entries().map(async ([path, stats]) => tried.set(path, await read(path, stats, signal))));
  }
}

function read(path: string, stats: Stats, signal: AbortSignal): Promise<Content> {
  const { execFile } = process.getBuiltinModule("node:child_process");
  return new Promise((resolve) => {
    execFile(process.execPath, ["-e", READER, path], { ...OPTIONS, signal }, (error, bytes) =>
      resolve(error ? failureOf(error) : keep(path, stats, bytes)),
    );
  });
}

function keep(path: string, stats: Stats, bytes: Buffer): Content {
  for (const other of kept.keys()) if (!existsSync(other)) kept.delete(other);
  kept.set(path, { identity: identityOf(stats), bytes });
  return { bytes };
}

function failureOf(error: unknown): Content {
  const { code, signal } = error as { code?: unknown; signal?: string };
  if (code === "ENOBUFS" || code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
    return { failure: `is a pipe or device that gives over ${MAX_MIB} MiB.` };
  if (signal === "SIGKILL")
    return { failure: `is a pipe that nothing opened for writing in ${WRITER_SECONDS}s. Start or unlock its writer.` };
  if (signal) return { failure: `is a pipe or device that did not end within ${END_SECONDS}s.` };
  return { failure: "is not an ordinary file, and cannot be opened." };
}
