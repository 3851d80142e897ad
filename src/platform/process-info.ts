import { execFile } from "node:child_process";
import { promisify } from "node:util";

/** A process's parent and command line. Nothing where there is no `ps`; one on Windows has other ids than Node's. */
export async function describeProcess(
  pid: number,
  platform = process.platform,
): Promise<{ parent: number; command: string } | undefined> {
  if (platform === "win32") return undefined;
  const listed = await promisify(execFile)("ps", ["-ww", "-o", "ppid=", "-o", "args=", "-p", String(pid)]).catch(
    () => {},
  );
  const [, parent, command] = /^\s*(\d+) +(.*)/.exec(listed?.stdout ?? "") ?? [];
  return command === undefined ? undefined : { parent: Number(parent), command };
}
