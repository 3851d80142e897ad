import { LOCAL_CALLER } from "../protocol/client.ts";
import type { Instance } from "../upstream/pool/instance.ts";
import type { View } from "./view.ts";

/** Tells the model that a server is down, and why. Its tools may be in no list, so that nothing else would. */
export function outageOf(view: View, { server, supervisor, cached, info, loginAccess }: Instance): string | undefined {
  const now = supervisor.state === "failed" ? supervisor.failure : undefined;
  const failure = now ? { message: now.message, diagnosis: now.details.diagnosis } : !info && cached.failure;
  if (!failure || loginAccess !== "full" || !view.reveals(server.config.name)) return undefined;
  const { message, diagnosis } = failure;
  // The diagnosis quotes the server's stderr, which is the operator's to read, and which no lock has pinned.
  const mayQuote =
    diagnosis && view.caller.id === LOCAL_CALLER.id && !view.catalog.hidesInstructions(server.config, diagnosis);
  const opening = now ? "A server is down:" : "A server failed at its last start, and may be down:";
  return [opening, view.catalog.shownInstructions(mayQuote ? `${message} ${diagnosis}` : message)].join(" ");
}
