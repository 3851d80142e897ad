// A server's launch settings, with the values that `${project}` and `${instanceDir}` have for one instance.

import { headersFor } from "../../config/caller-headers.ts";
import { fillIn, usesVariable } from "../../config/launch-variables.ts";
import { folderOf, nearness, type Project, projectIn } from "../../config/project.ts";
import type { LaunchTemplate, ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import type { Caller } from "../../protocol/client.ts";
import { GatewayError } from "../../protocol/errors.ts";

/** Where the pool reads the project. */
export interface ProjectSource {
  readonly project: Project;
  /** The client's latest answer to `roots/list`. */
  readonly roots?: Json | undefined;
  /** Set while the client's answer may yet change `project`. */
  readonly settling?: Promise<void> | undefined;
}

export function templateOf({ launch }: ServerConfig): LaunchTemplate | undefined {
  return launch.kind === "stdio" ? launch.template : undefined;
}

/** Whether the project decides if the server is offered, or what it is started with. */
export function dependsOnProject(config: ServerConfig): boolean {
  return config.projects !== undefined || usesVariable(templateOf(config), "project") || sharesByRoots(config);
}

/** A process has one set of roots, so windows share it only while theirs agree. */
export function sharesByRoots({ isolation, roots, launch }: ServerConfig): boolean {
  return isolation === "shared" && roots === "client" && launch.kind === "stdio";
}

/** A command that examines every server runs one of another project in that server's own first folder. */
export function projectToExamine({ projects }: ServerConfig, project: Project): Project {
  const [first] = nearness(projects, folderOf(project)) < 0 ? (projects ?? []) : [];
  return first ? projectIn(first, "the first of its projects is") : project;
}

export function callerHeadersOf({ launch }: ServerConfig, caller: Caller): Record<string, string> | undefined {
  return launch.kind === "http" && launch.callerHeaders ? headersFor(launch.callerHeaders, caller) : undefined;
}

export function launchFor(
  config: ServerConfig,
  project: Project | undefined,
  folder?: string,
  caller?: Caller,
): ServerConfig["launch"] {
  const { launch } = config;
  if (launch.kind === "stdio") return launch.template ? fillIn(launch.template, project, folder) : launch;
  const own = caller && callerHeadersOf(config, caller);
  return own ? { ...launch, headers: { ...launch.headers, ...own } } : launch;
}

/** Throws if the server needs a project, and there is none. */
export function checkProject(config: ServerConfig, project: Project): void {
  if ("folder" in project) return;
  const usesIt = usesVariable(templateOf(config), "project", true);
  if (!usesIt && !config.projects) return;
  const message = `Server "${config.name}" ${usesIt ? "needs ${project}" : "has projects"}, but ${project.missing}`;
  throw new GatewayError("unavailable", message, { cause: "project" });
}
