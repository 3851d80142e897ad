// Preloaded into each process, to tell the runner what it has used. It is idle while a round runs.
export interface Usage {
  /** User plus system time of every thread, without child processes. */
  cpuMicros: number;
  residentBytes: number;
}

export interface Memory {
  /** The heap and the buffers outside it, after a forced collection. */
  liveBytes: number;
  residentBytes: number;
  peakBytes: number;
}

function memory(): Memory {
  // Buffers are freed by the collection after the one that finds them dead.
  gc?.();
  gc?.();
  const { heapUsed, external, rss } = process.memoryUsage();
  return { liveBytes: heapUsed + external, residentBytes: rss, peakBytes: process.resourceUsage().maxRSS * 1024 };
}

process.on("message", (wanted) => {
  if (wanted === "memory") return void process.send?.(memory());
  if (wanted !== "usage") return;
  const { user, system } = process.cpuUsage();
  process.send?.({ cpuMicros: user + system, residentBytes: process.memoryUsage.rss() } satisfies Usage);
});
// A runner that is killed leaves nothing behind.
process.on("disconnect", () => process.kill(process.pid));
process.channel?.unref();
