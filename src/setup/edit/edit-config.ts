import { accessSync, constants, existsSync, statSync } from "node:fs";
import { ConfigError, type Problem, UsageError } from "../../config/error.ts";
import { Source } from "../../config/source.ts";
import { configReader, takeSnapshot } from "../../runtime/config.ts";
import { withFileLock } from "../../state/files.ts";
import { replaceFile, textAt } from "../clients/formats.ts";
import { ConfigText } from "./config-text.ts";

/** The secrets that a change brings. They are stored only if it is made. */
interface PendingSecrets {
  values: ReadonlyMap<string, string | undefined>;
  store(): Promise<void>;
}

export function readConfigText(path: string): ConfigText {
  if (existsSync(path)) {
    if (!statSync(path).isFile()) throw ConfigError.about(path, "is not a regular file, so it cannot be changed.");
    try {
      // Replacing a file takes no permission on the file itself.
      accessSync(path, constants.W_OK);
    } catch {
      throw ConfigError.about(path, "may not be written by this user.");
    }
  }
  return new ConfigText(textAt(path), path);
}

/**
 * Makes a change unless it gives the config a new problem, and says whether the file changed. The problems that it has
 * already, such as a variable that only the clients set, do not stand in the way.
 */
export function editConfig(
  path: string,
  change: (config: ConfigText) => ConfigText,
  secrets?: PendingSecrets,
): Promise<boolean> {
  return withFileLock(path, async () => {
    const before = readConfigText(path);
    const after = change(before);
    if (after.text === before.text) return false;
    const faultOf = ({ fault, message }: Problem): string => fault ?? message;
    const problems = await problemsOf(after, secrets);
    const known = new Set(problems.length > 0 ? (await problemsOf(before)).map(faultOf) : []);
    const added = problems.filter((problem) => !known.has(faultOf(problem))).map(({ message }) => `  ${message}`);
    if (added.length > 0)
      throw new UsageError(`${path} was not changed, since it would not load:\n${added.join("\n")}`);
    // The secrets first: a running gateway reloads as soon as its config changes.
    await secrets?.store();
    await replaceFile(path, after.text);
    return true;
  });
}

/** What would keep a gateway from starting. */
async function problemsOf({ text, source: { path } }: ConfigText, secrets?: PendingSecrets): Promise<Problem[]> {
  // A setting whose secret is missing would go unchecked.
  class Draft extends Source {
    override secret(name: string, offset: number): string | undefined {
      return secrets?.values.has(name) ? secrets.values.get(name) || "unset" : super.secret(name, offset);
    }
  }
  try {
    const config = configReader.parse(new Draft(text, path, process.env), "", { onDisk: true, strict: false });
    if (config.policy.tests.length === 0) return [];
    const { runTests } = await import("../../policy/tests.ts");
    return runTests(config, (await takeSnapshot(config)).policy).failed;
  } catch (error) {
    if (error instanceof ConfigError) return error.problems;
    throw error;
  }
}
