// The reaper's program on Windows. Each line of its input is a `Tree`: one that has started, or with `until`, one that
// has ended. It ends what is left of the latter at once, and all the others when its input closes.
import { createInterface } from "node:readline";
import { listProcesses, membersOf, type Tree } from "./windows-processes.ts";

const running = new Map<number, Tree>();
const ended: Required<Tree>[] = [];
let sweeping = Promise.resolve();

/** Listing takes a while, so the trees that end meanwhile share the next one. */
async function sweep(): Promise<void> {
  const trees = ended.splice(0);
  if (trees.length === 0) return;
  const processes = await listProcesses().catch(() => []);
  for (const pid of trees.flatMap((tree) => membersOf(tree, processes))) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended by itself.
    }
  }
}

function end(tree: Required<Tree>): void {
  running.delete(tree.pid);
  ended.push(tree);
  sweeping = sweeping.then(sweep);
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { until, ...tree }: Tree = JSON.parse(line);
    if (until === undefined) running.set(tree.pid, tree);
    else end({ ...tree, until });
  })
  .on("close", () => {
    for (const tree of running.values()) end({ ...tree, until: Date.now() });
  });
