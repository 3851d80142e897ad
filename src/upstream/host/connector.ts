// The window's side of `isolation: shared` under `stdio`.

import { hash } from "node:crypto";
import type { StdioLaunch } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { realProgram } from "../../platform/programs.ts";
import type { Capabilities } from "../../protocol/capabilities.ts";
import { withSandbox } from "../../sandbox/launch.ts";
import type { OpenTransport } from "../connectors/connector.ts";
import { ANCESTORS, childEnvironment } from "../connectors/stdio/environment.ts";
import type { ServerContext } from "../transport.ts";
import { Restarts } from "./restarts.ts";
import { HostTransport } from "./transport.ts";

/** These differ from one terminal to the next. Of PATH, what counts is the programs that it leads to. */
const INCIDENTAL = /^(PATH|TERM|SHELL)$/i;

interface SharedInstance {
  readonly server: { readonly stateDir: string };
  readonly capabilities: Capabilities;
  readonly roots: Json | undefined;
  readonly supervisor: { readonly state: string };
}

const restartsOf = new WeakMap<SharedInstance, Restarts>();

export function throughHost(instance: SharedInstance, given: StdioLaunch): OpenTransport {
  const restarts = restartsOf.getOrInsertComputed(instance, () => new Restarts(instance.supervisor));
  return (context, receiver) => {
    const env = childEnvironment({ [ANCESTORS]: context.ancestors, ...given.env });
    const launch = withSandbox({ ...given, env }, context);
    const key = sharingKey(context, given, instance);
    return new HostTransport(context, { stateDir: instance.server.stateDir, key, launch, restarts }, receiver);
  };
}

function sharingKey(
  { config, ownPaths }: ServerContext,
  launch: StdioLaunch,
  { capabilities, roots }: SharedInstance,
): string {
  const { command, args, cwd } = launch;
  const env = childEnvironment(launch.env);
  const variables = Object.entries(env).filter(([name]) => name in launch.env || !INCIDENTAL.test(name));
  // The real program may be named in the arguments, as with `sh -c` and `env`.
  const programs = [command, ...args.flatMap((arg) => arg.split(/\s+/))].map((word) => realProgram(word, env));
  const settings = [config.name, config.protocol, config.roots, roots?.text, command, args, cwd];
  const sandbox = launch.sandbox ? [launch.sandbox, ownPaths] : [];
  return hash("sha256", JSON.stringify([settings, variables.sort(), programs, capabilities.key, ...sandbox]));
}
