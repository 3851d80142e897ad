/** What confines a server on this system, if anything can. */
export function sandboxKind(platform = process.platform): "bubblewrap" | "seatbelt" | undefined {
  if (platform === "linux") return "bubblewrap";
  return platform === "darwin" ? "seatbelt" : undefined;
}
