// What `init` tells the user about a server that it has imported.

import { mappingOf } from "../../util/mapping.ts";
import { approvalModes } from "./approvals.ts";
import type { Listed } from "./client-file.ts";
import type { Imported } from "./import.ts";
import { endpointsIn } from "./sign-in.ts";
import { needsProject } from "./working-folder.ts";

const AUTO_APPROVE_KEYS = ["alwaysAllow", "autoApprove", "trust"];
/** They tune the client, and would hold for all of the gateway's servers alike. */
const CLIENT_TUNING = ["supports_parallel_tool_calls", "tool_input_schema_max_bytes", "output_token_limit"];

function isSet(written: unknown, key: string): boolean {
  return !["", "false"].includes(String(mappingOf(written)[key] ?? ""));
}

export function advice({ file, written, project }: Listed, { entry }: Imported): string[] {
  const notes: string[] = [];
  const autoApprove = AUTO_APPROVE_KEYS.find((key) => isSet(written, key));
  if (autoApprove) notes.push(`${autoApprove} is not carried over, so the client will ask before these tools run.`);
  if (approvalModes(mappingOf(written)).some(([, mode]) => mode === "approve"))
    notes.push('The approval mode "approve" is not carried over, so the client may ask before these tools run.');
  const perTool = Object.values(mappingOf(mappingOf(written).tools));
  const tuning = CLIENT_TUNING.filter((key) => [written, ...perTool].some((one) => isSet(one, key)));
  if (tuning.length > 0) notes.push(`Not carried over: ${tuning.join(", ")}. Set that on the client's manifold entry.`);
  if (needsProject(entry)) {
    const doubt = file.client.startsIn === "project" ? "" : ` ${file.client.name} may start it in your home folder.`;
    notes.push(`It names a relative path, so it runs only where the gateway is started in a project.${doubt}`);
  }
  const { clientId, redirectUri, callbackPort = "PORT", grant = "authorization_code" } = mappingOf(entry.oauth);
  if (clientId && !redirectUri && grant === "authorization_code") {
    const redirect = `http://127.0.0.1:${callbackPort}/callback`;
    notes.push(`Its OAuth client must allow the redirect URI ${redirect}. oauth.redirectUri sets another.`);
  }
  const endpoints = endpointsIn(written);
  if (endpoints.length > 0) {
    const instead = "the gateway asks the server where to log in. Set oauth.issuer to decide that yourself.";
    notes.push(`Not carried over: ${endpoints.join(", ")}. Instead, ${instead}`);
  }
  if ((entry.oauth || endpoints.length > 0) && grant === "authorization_code")
    notes.push("Its login is not carried over. Run `manifold login`.");
  if (file.plugin)
    notes.push(`It comes from the plug-in ${file.plugin.name}. Switch that off, or its tools show twice.`);
  if (project) notes.push(`It is offered only in ${project}.`);
  return notes;
}
