import { CLIENT_FILE_KEYS, IGNORED, RENAMED } from "../../src/config/client-keys.ts";
import { type Schema, settingsSchema } from "./json-schema.ts";
import { blocks, code, codes, link, table } from "./markdown.ts";

/** Kinds of text, each known by a sample that its pattern takes. */
const KINDS = { duration: "30s", size: "1MiB", caller: "key:ci" };
/** How a description gives a default that the schema does not apply itself. */
const STATED_DEFAULT = / (?:Default|Absent): (.{1,60}?)\.(?= |$)/;

const EITHER = new Intl.ListFormat("en-GB", { type: "disjunction" });

const alternatives = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(alternatives) ?? [schema];
const entryOf = ({ additionalProperties: entry }: Schema): Schema | undefined =>
  typeof entry === "object" ? entry : undefined;
const firstSentence = (text = ""): string => text.split(/(?<=\.)\s+(?=[A-Z`])/)[0] ?? "";

/** The settings inside a setting, and what stands between its name and theirs. */
export function settingsIn(
  schema: Schema,
): { step: string; settings: [string, Schema][]; required: string[] } | undefined {
  for (const each of alternatives(schema)) {
    const { properties, items, required = [] } = each;
    if (properties) return { step: "", settings: Object.entries(properties as Record<string, Schema>), required };
    const inner = settingsIn((items as Schema | undefined) ?? entryOf(each) ?? { anyOf: [] });
    if (inner) return { ...inner, step: (items ? "[]" : ".NAME") + inner.step };
  }
  return undefined;
}

function typeOf(schema: Schema): string {
  return EITHER.format(new Set(alternatives(schema).flatMap(namesOfType)));
}

function namesOfType(schema: Schema): string[] {
  const { type, pattern, minimum, maximum = Number.MAX_SAFE_INTEGER } = schema;
  const values = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (values) return values.map((value) => code(String(value)));
  if (schema.items) return [`list of ${plural(schema.items as Schema)}`];
  if (schema.properties) return ["mapping"];
  if (type === "object") return [`map of ${plural(entryOf(schema) ?? {})}`];
  if (type === "null") return [];
  if (type === "integer") return [maximum < Number.MAX_SAFE_INTEGER ? `integer, ${minimum} to ${maximum}` : "integer"];
  if (type !== "string") return [String(type ?? "value")];
  const takes = (sample: string): boolean => new RegExp(pattern ?? "").test(sample);
  return [Object.entries(KINDS).find(([, sample]) => takes(sample) && !takes("word"))?.[0] ?? "string"];
}

const plural = (schema: Schema): string => typeOf(schema).replace(/(?<=^| or )\w+/g, "$&s");

function defaultOf({ default: value, description = "" }: Schema): string {
  if (value === undefined) return STATED_DEFAULT.exec(description)?.[1] ?? "";
  if (typeof value === "string") return code(value);
  return JSON.stringify(value) === "{}" ? "" : code(JSON.stringify(value));
}

const prose = ({ description = "" }: Schema): string => description.replace(STATED_DEFAULT, "");

/** A heading and a table for a setting, then the same for each that is nested in it. `shown` has the earlier rows. */
function section(path: string, schema: Schema, shown: Map<string, string>): string {
  const heading = `${path.includes(".") ? "###" : "##"} ${code(path)}`;
  const inside = settingsIn(schema);
  const fallback = defaultOf(schema);
  const summary = `Type: ${typeOf(schema)}.${fallback && ` Default: ${fallback}.`}`;
  // After a long description, the type would seem to belong to its last paragraph.
  if (!inside) return blocks([heading, summary, prose(schema)]);
  const identity = JSON.stringify(inside.settings);
  const same = shown.getOrInsert(identity, path);
  if (same !== path) return blocks([heading, prose(schema), `The settings are those of ${link(code(same), same)}.`]);

  const nested: [string, Schema][] = [];
  const rows = inside.settings.map(([name, setting]) => {
    const full = `${path}${inside.step}.${name}`;
    const facts = [typeOf(setting), inside.required.includes(name) ? "required" : defaultOf(setting)];
    const short = firstSentence(setting.description);
    // Paragraphs and lists do not fit in a cell.
    if (settingsIn(setting) || setting.description?.includes("\n")) {
      nested.push([full, setting]);
      return [link(code(name), full), ...facts, short];
    }
    const earlier = shown.getOrInsert(name + setting.description, path);
    const repeats = earlier !== path && prose(setting).length > short.length + 60;
    return [code(name), ...facts, repeats ? `${short} See ${link(code(earlier), earlier)}.` : prose(setting)];
  });
  const mixed = alternatives((schema.items ?? {}) as Schema).some(({ type }) => type === "string");
  const under = { "": "", "[]": `Each ${mixed ? "mapping in" : "item of"} the list has these settings:` }[inside.step];
  return blocks([
    heading,
    prose(schema),
    under ?? `Each ${code(path + inside.step)} has these settings:`,
    table(["Setting", "Type", "Default", "Description"], rows),
    ...nested.map(([full, setting]) => section(full, setting, shown)),
  ]);
}

export function settingParts(): Record<string, string> {
  const top = settingsIn(settingsSchema())?.settings ?? [];
  const shown = new Map<string, string>();
  const renamed = Map.groupBy(RENAMED.keys(), (theirs) => RENAMED.get(theirs) ?? theirs);
  return {
    index: table(
      ["Key", "Description"],
      top.map(([name, { description }]) => [link(code(name), name), firstSentence(description)]),
    ),
    sections: blocks(top.map(([name, schema]) => section(name, schema, shown))),
    renamed: table(
      ["The client's key", "Read as"],
      [...renamed].map(([ours, theirs]) => [codes(theirs), code(ours)]),
    ),
    ignored: codes(IGNORED),
    ignoredAtTop: codes(CLIENT_FILE_KEYS),
  };
}
