import { homedir } from "node:os";
import { basename, sep } from "node:path";
import { variableIn } from "../platform/variables.ts";
import { SECRET_NAME } from "../secrets/keychain-file.ts";
import { callerPlaceholder } from "./caller-headers.ts";
import { workspaceFolder } from "./client-keys.ts";
import { isLaunchVariable, placeholder } from "./placeholders.ts";
import type { Source } from "./source.ts";
import { standInFor } from "./stand-ins.ts";

const BRACED = /\$\$\{|\$\{([^}]*)(\}?)/g;
/** Gemini CLI also reads `$NAME`. */
const BRACED_OR_BARE = new RegExp(`${BRACED.source}|\\$([A-Za-z_]\\w*)`, "g");
const VARIABLE = /^(?:env:)?([A-Za-z_]\w*)(?::-((?:(?!\$\{).)*))?$/s;

export type Place = "launch" | "headers" | undefined;

export interface Expansion {
  text: string;
  /** What came from the environment, a file or a stored secret. */
  inserted: string[];
  hasStandIn: boolean;
}

/**
 * Fills in a scalar's variables, or reports why it cannot. What a variable holds is never expanded again. `place`
 * is `launch` in a local server's `args`, `env` and `cwd`, and `headers` in a remote one's.
 */
export function expand(source: Source, template: string, offset: number, place: Place): Expansion | undefined {
  const inserted: string[] = [];
  let complete = true;
  let hasStandIn = false;

  function fail(message: string): undefined {
    source.report(offset, message);
    return undefined;
  }

  function missing(name: string, message: string): undefined {
    source.reportMissing(offset, name, message);
    return undefined;
  }

  function keep(value: string | undefined): string | undefined {
    if (value) inserted.push(value);
    return value;
  }

  function lookUp(reference: string): string | undefined {
    if (reference.startsWith("file:"))
      return keep(source.read(reference.slice(5), offset)?.replace(/(?<![\r\n])[\r\n]+$/, ""));
    if (reference.startsWith("secret:") && SECRET_NAME.test(reference.slice(7)))
      return keep(source.secret(reference.slice(7), offset));
    if (reference.startsWith("input:"))
      return missing(reference, "Manifold cannot prompt for ${input:...}. Use ${NAME} or ${file:PATH}.");
    if (reference.startsWith("caller.")) {
      if (place !== "headers") return fail("${caller.…} works only in a remote server's headers.");
      return (
        callerPlaceholder(reference) ??
        fail("A header can use caller.id, caller.email, caller.groups and caller.claims.NAME.")
      );
    }
    if (reference === "/" || reference === "pathSeparator") return sep;
    if (reference === "userHome") return homedir();
    if (reference === "workspaceFolder") return workspaceFolder(source);
    if (reference === "workspaceFolderBasename") return basename(workspaceFolder(source));
    const [, name, fallback] = VARIABLE.exec(reference) ?? [];
    if (!name)
      return fail('This "${" starts no ${NAME}, ${NAME:-default} or ${file:PATH}. For the text itself, write "$${".');
    if (isLaunchVariable(name) && !reference.startsWith("env:")) {
      if (place === "launch") return placeholder(name, fallback);
      const variable = `For the environment variable, write \${env:${name}}.`;
      return fail(`\${${name}} works only in a local server's args, env and cwd. ${variable}`);
    }
    const value = keep(variableIn(source.env, name));
    source.expandBy(value?.length ?? 0, offset);
    if (fallback !== undefined) return value || fallback;
    return value ?? missing(name, `The variable ${name} is not set. Set it, or give a default: \${${name}:-value}.`);
  }

  const pattern = basename(source.folder) === ".gemini" ? BRACED_OR_BARE : BRACED;
  const text = template.replace(pattern, (match: string, reference?: string, closed?: string) => {
    if (match === "$${") return "${";
    const value = lookUp(reference === undefined ? match.slice(1) : closed ? reference : "");
    if (value !== undefined) return value;
    if (source.missing) hasStandIn = true;
    else complete = false;
    return standInFor(match);
  });
  return complete ? { text, inserted, hasStandIn } : undefined;
}
