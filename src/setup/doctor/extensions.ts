import { excerpt } from "../../json/strings.ts";
import { APPS } from "../../protocol/capabilities.ts";
import type { Inspection } from "../../upstream/pool/inspection.ts";
import type { Finding } from "./finding.ts";

const MAX_NAMED = 20;

/** Names the extensions that a server declares and that no client will get. `carried` are the features' own. */
export function extensionFindings(
  server: string,
  inspections: readonly Inspection[],
  carried: readonly string[],
): Finding[] {
  const declared = inspections.flatMap(({ info }) => {
    const extensions = info.capabilities.get("extensions");
    return extensions?.isObject ? [...extensions.each().map(({ key }) => key)] : [];
  });
  const lost = new Set(declared).difference(new Set([APPS, ...carried]));
  return [...lost].slice(0, MAX_NAMED).map((name) => ({
    level: "warning",
    server,
    message: `It declares the extension ${JSON.stringify(excerpt(name))}, which the gateway does not carry.`,
    fix: "A client that needs it must connect to this server directly.",
  }));
}
