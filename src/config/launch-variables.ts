// `${project}` and `${instanceDir}`, whose values are known only once an instance is made.
import { resolve } from "node:path";
import { absolutePath } from "./files.ts";
import { type LaunchVariable, PLACEHOLDER } from "./placeholders.ts";
import { folderOf, type Project } from "./project.ts";
import type { LaunchTemplate, StdioLaunch } from "./types.ts";

/** With `required`, a use that has a default does not count. */
export function usesVariable(template: LaunchTemplate | undefined, name: LaunchVariable, required = false): boolean {
  const { read = [], write = [] } = template?.sandbox ?? {};
  const texts = template ? [template.cwd, ...template.args, ...Object.values(template.env), ...read, ...write] : [];
  return texts.some((text) =>
    text.matchAll(PLACEHOLDER).some(([, used, fallback]) => used === name && !(required && fallback !== undefined)),
  );
}

/** A variable that has no value gives a path that is named after it. Such a launch is never started. */
export function fillIn(template: LaunchTemplate, project: Project | undefined, instanceDir?: string): StdioLaunch {
  const values = { project: folderOf(project), instanceDir };
  const fill = (text: string): string =>
    text.replace(PLACEHOLDER, (_match, name: LaunchVariable, fallback?: string) => {
      if (values[name] !== undefined) return values[name];
      return fallback === undefined ? resolve("/", `\${${name}}`) : absolutePath(fallback, template.folder);
    });
  const { command, sandbox } = template;
  const place = (path: string): string => absolutePath(fill(path), template.folder);
  const cwd = place(template.cwd);
  return {
    kind: "stdio",
    // A bare name is left to the PATH search.
    command: /^(~|\.\.?)[\\/]/.test(command) ? absolutePath(command, cwd) : command,
    args: template.args.map(fill),
    cwd,
    env: Object.fromEntries(Object.entries(template.env).map(([name, value]) => [name, fill(value)])),
    ...(sandbox && {
      sandbox: {
        read: sandbox.read.map(place),
        write: sandbox.write.map(place),
        network: sandbox.network,
        ...(instanceDir && { instanceDir }),
      },
    }),
  };
}
