import { mergeVariables } from "../platform/variables.ts";
import { parseEnvLines } from "./env-syntax.ts";
import { nonEmptyText } from "./schema/values.ts";
import { Section } from "./section.ts";
import type { Path, Setting } from "./setting.ts";
import type { Source } from "./source.ts";

/** Reads the `NAME=value` lines of the file that the setting at `key` names. */
export function readEnvFile(section: Section, key: Path, path: string): Record<string, string> {
  const { source } = section;
  const text = source.read(path, section.offsetOf(key)) ?? "";
  // Node would refuse to start the server, and quote the value in a form that scrubbing does not know.
  if (text.includes("\0")) {
    section.reportUnresolved(key, "holds a NUL character. Save it as UTF-8.");
    return {};
  }
  const variables: Record<string, string>[] = [];
  for (const read of parseEnvLines(text)) {
    const place = `${source.resolve(path)}:${read.line}`;
    if ("fault" in read) section.reportUnresolved(key, `has a line, ${place}, that ${read.fault}`);
    else {
      variables.push({ [read.name]: read.value });
      if (read.doubt) source.warnings.add(`${place} ${read.doubt}`);
    }
  }
  return mergeVariables(variables);
}

/** Lets the top-level `envFile` supply the config's variables. They reach only the settings that name them. */
export function readVariablesFile(source: Source, { value }: Setting): Record<string, string> {
  const setting = value instanceof Map && value.get("envFile");
  if (!setting) return {};
  const section = new Section(source, setting, ["envFile"]);
  const path = section.parse(nonEmptyText);
  const variables = path ? readEnvFile(section, [], path) : {};
  source.env = mergeVariables([source.env, variables]);
  return variables;
}
