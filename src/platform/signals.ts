/** Windows raises SIGBREAK for Ctrl+Break, and SIGHUP when the console closes, a few seconds before it ends the process. */
export function signalsOf(platform = process.platform): { stop: NodeJS.Signals[]; reload: NodeJS.Signals[] } {
  return platform === "win32"
    ? { stop: ["SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP"], reload: [] }
    : { stop: ["SIGINT", "SIGTERM"], reload: ["SIGHUP"] };
}

/** The standard streams that `nohup` takes off the terminal. Only on Linux is stdin among them. */
export function redirectedByNohup(platform = process.platform): number[] {
  return platform === "linux" ? [0, 1, 2] : [1, 2];
}
