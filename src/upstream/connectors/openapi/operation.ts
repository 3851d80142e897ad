import { listOf } from "../../../config/openapi.ts";
import type { HttpLaunch } from "../../../config/types.ts";
import { type Mapping, mappingOf } from "../../../util/mapping.ts";
import type { ApiDocument } from "./document.ts";
import { BASE64, isBinary, SchemaConverter, shapeOf, unusedName } from "./schemas.ts";

const STYLES = new Map([
  ["path", ["simple", "label", "matrix"]],
  ["query", ["form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"]],
  ["header", ["simple"]],
  ["cookie", ["form", "cookie"]],
]);
/** These would change how the request is framed, where it goes, what it does or whose it is. */
const RESERVED_HEADERS =
  /^(accept(-encoding)?|authorization|connection|content-(type|length)|cookie|expect|host|keep-alive|te|trailer|transfer-encoding|upgrade|proxy-.*|x-http-method(-override)?|x-method-override|x-forwarded-host)$/i;
const BODY_FORMATS = [
  ["json", /^(application|text)\/([\w.-]+\+)?json\b/i],
  ["form", /^application\/x-www-form-urlencoded/i],
  ["multipart", /^multipart\/form-data/i],
  ["text", /^text\/|xml|yaml|ndjson|graphql/i],
  ["bytes", /^(?!multipart\/)/i],
] as const;

/** The place in the request of one argument. A `member` is one of the body's. */
export interface Field {
  in: "path" | "query" | "header" | "cookie" | "member" | "body";
  name: string;
  required: boolean;
  style: string;
  explode: boolean;
  /** The media type in which the value is written, in place of a style. */
  mediaType?: string | undefined;
  isFile?: boolean;
  /** The members that an exploded object's schema names, since each is sent under its own name. */
  members?: string[];
}

export interface Operation {
  method: string;
  base: URL;
  path: string;
  /** For each segment of the path, the fixed texts around its parameters. */
  segments: string[][];
  accept: string;
  /** By the argument's name. */
  fields: Map<string, Field>;
  body?: { format: (typeof BODY_FORMATS)[number][0]; mediaType: string; required: boolean; isOpen: boolean };
}

/** Works out one operation's arguments. Throws if a tool cannot express it. */
export class OperationReader {
  readonly operation: Operation;
  private readonly properties: [string, Mapping][] = [];
  private readonly schemas: SchemaConverter;
  private readonly document: ApiDocument;
  private readonly launch: HttpLaunch;
  private others: Mapping | false = false;
  private choice: string | undefined;

  constructor(document: ApiDocument, launch: HttpLaunch, method: string, path: string, base: URL) {
    this.document = document;
    this.launch = launch;
    this.schemas = new SchemaConverter(document);
    // Documents add a fragment to tell apart operations on one path.
    this.operation = {
      method: method.toUpperCase(),
      base,
      path: path.replace(/#.*/, ""),
      segments: path
        .replace(/[?#].*/, "")
        .split("/")
        .filter(Boolean)
        .map((part) => part.split(/\{[^}]+\}/)),
      accept: "",
      fields: new Map(),
    };
  }

  /** Returns the tool's definition, but for its name. */
  read(item: Mapping, written: Mapping): Mapping {
    const { operation, document } = this;
    const { method, path, fields } = operation;
    const inPath = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name]) => ({ in: "path", name }));
    const parameters = [...inPath, ...listOf(item.parameters), ...listOf(written.parameters)]
      .map((each) => document.resolve(each))
      .map(
        (each) => [`${each.in} ${each.in === "header" ? String(each.name).toLowerCase() : each.name}`, each] as const,
      );
    for (const parameter of new Map(parameters).values()) this.addParameter(parameter);
    if (written.requestBody) this.addBody(document.resolve(written.requestBody));
    operation.accept = this.acceptOf(mappingOf(written.responses));
    const { definitions } = this.schemas;
    const required = [...fields].flatMap(([name, field]) => (field.required ? [name] : []));
    const texts = [
      written.deprecated && "Deprecated.",
      written.summary ?? item.summary,
      written.description,
      this.choice,
      fields.values().some(({ isFile }) => isFile) &&
        "To give a file a type and a name, write it as data:image/png;name=a.png;base64,…",
    ];
    const readOnlyHint = ["GET", "HEAD", "OPTIONS"].includes(method);
    return {
      description: [...new Set(texts.filter(Boolean))].join("\n\n") || `${method} ${path}`,
      inputSchema: {
        type: "object",
        properties: Object.fromEntries(this.properties),
        required: required.length ? required : undefined,
        additionalProperties: this.others,
        $defs: definitions.size ? Object.fromEntries(definitions) : undefined,
      },
      annotations: {
        readOnlyHint,
        // A POST may do anything, so it is not promised to be harmless.
        destructiveHint: !readOnlyHint,
        idempotentHint: method !== "POST" && method !== "PATCH",
      },
    };
  }

  private acceptOf(responses: Mapping): string {
    const types = Object.entries(responses)
      .filter(([status]) => status.startsWith("2"))
      .flatMap(([, response]) => {
        try {
          return Object.keys(mappingOf(this.document.resolve(response).content));
        } catch {
          return [];
        }
      })
      .filter((type) => /^[ -~]+$/.test(type));
    const preferred = types.find((type) => type === "application/json") ?? types.find((type) => /json/.test(type));
    return types.length ? `${preferred ?? [...new Set(types)].join(", ")}, */*;q=0.1` : "*/*";
  }

  private addParameter(parameter: Mapping): void {
    const place = String(parameter.in) as Field["in"];
    const name = String(parameter.name);
    const styles = STYLES.get(place);
    const style = String(parameter.style ?? styles?.[0]);
    if (!styles?.includes(style)) throw new Error(`the place or style of its parameter "${name}" is not supported`);
    if (this.isWithheld(place, name)) return;
    if ((place === "header" || place === "cookie") && !/^[\w!#$%&'*+.^`|~-]+$/.test(name))
      throw new Error(`"${name}" is not a name for a ${place}`);
    const [mediaType, media] = Object.entries(mappingOf(parameter.content))[0] ?? [];
    const written = parameter.schema ?? mappingOf(media).schema;
    const schema = this.schemas.convert(written);
    const required = place === "path" || parameter.required === true;
    this.addField(
      { in: place, name, required, style, explode: Boolean(parameter.explode ?? style === "form"), mediaType },
      { ...schema, description: parameter.description ?? schema.description },
      written,
    );
  }

  /** What the config or the gateway sets is not the caller's to choose. */
  private isWithheld(place: string, name: string): boolean {
    const headers = { ...this.launch.callerHeaders, ...this.launch.headers };
    const { base, path } = this.operation;
    if (place === "path") return !path.includes(`{${name}}`);
    if (place === "query") return base.searchParams.has(name);
    if (place === "cookie") return (headers.cookie ?? "").split(/;\s*/).some((pair) => pair.startsWith(`${name}=`));
    // CGI and its heirs read "_" and "-" alike.
    const folded = (header: string): string => header.toLowerCase().replaceAll("_", "-");
    return RESERVED_HEADERS.test(folded(name)) || Object.keys(headers).map(folded).includes(folded(name));
  }

  private addBody({ content, required: isRequired, description }: Mapping): void {
    const types = Object.keys(mappingOf(content));
    if (types.length === 0) return;
    const [chosen] = BODY_FORMATS.flatMap(([format, pattern]) =>
      types.filter((type) => pattern.test(type)).map((type) => ({ format, type })),
    );
    if (!chosen) throw new Error(`its body's media type, ${types.join(", ")}, is not supported`);
    const { schema, encoding } = mappingOf(mappingOf(content)[chosen.type]);
    const resolved = this.document.resolve(schema);
    const shape = shapeOf(this.document, schema);
    const isStructured = shape.members.size > 0 || resolved.type === "object" || resolved.type === "array";
    const format = chosen.type === "*/*" && isStructured ? "json" : chosen.format;
    const fallback = { json: "application/json", text: "text/plain" }[format as string] ?? "application/octet-stream";
    const mediaType = chosen.type.includes("*") ? fallback : chosen.type;
    const required = isRequired === true;
    const isRaw = format === "text" || format === "bytes";
    const isSpread = !isRaw && shape.isObject && shape.members.size > 0;
    this.schemas.sendsBytes = format === "multipart";
    this.operation.body = { format, mediaType, required, isOpen: isSpread && shape.others !== undefined };
    if (!isSpread) {
      const raw = { ...(format === "text" ? { type: "string" } : BASE64), contentMediaType: mediaType };
      const whole = isRaw ? raw : this.schemas.convert(schema);
      const field = { in: "body", name: "body", required, style: "form", explode: true } as const;
      this.addField(field, { description, ...whole });
      return;
    }
    if (shape.others) this.others = this.schemas.convert(shape.others);
    for (const name of shape.required) shape.members.getOrInsert(String(name), {});
    for (const [name, member] of shape.members) {
      if (this.schemas.isReadOnly(member)) continue;
      const { style = "form", explode = style === "form", contentType } = mappingOf(mappingOf(encoding)[name]);
      this.addField(
        {
          in: "member",
          name,
          required: required && shape.required.has(name),
          style: String(style),
          explode: Boolean(explode),
          mediaType: typeof contentType === "string" ? /^[\w.+-]+\/[\w.+-]+/.exec(contentType)?.[0] : undefined,
          isFile: format === "multipart" && this.holdsFiles(member),
        },
        this.schemas.convert(member),
        format === "form" ? member : undefined,
      );
    }
    this.choice = this.choiceIn(resolved);
  }

  /** Some models' APIs refuse `oneOf` at the top of a tool's schema, so the description says it instead. */
  private choiceIn({ oneOf, anyOf }: Mapping): string | undefined {
    const members = [...this.operation.fields].filter(([, field]) => field.in === "member");
    const sets = listOf(oneOf ?? anyOf).map((part) => {
      const { required } = shapeOf(this.document, part);
      return members.flatMap(([name, field]) => (required.has(field.name) ? [name] : [])).join(", ");
    });
    if (new Set(sets).size < 2 || sets.includes("")) return undefined;
    return `Give ${oneOf ? "exactly" : "at least"} one of these sets of arguments: (${[...new Set(sets)].join("), (")}).`;
  }

  private holdsFiles(given: unknown, depth = 0): boolean {
    const schema = this.document.resolve(given);
    const parts = [schema.items, schema.allOf, schema.anyOf, schema.oneOf].flat().filter(Boolean);
    return isBinary(schema) || (depth < 3 && parts.some((part) => this.holdsFiles(part, depth + 1)));
  }

  private addField(field: Field, schema: Mapping, written?: unknown): void {
    const { fields } = this.operation;
    if (written && field.explode && !field.mediaType && field.style !== "deepObject")
      field.members = [...shapeOf(this.document, written).members.keys()];
    // Some models' APIs refuse a whole request over another character in one argument's name.
    const plain = field.name.replace(/[^\w.-]+/g, "_").slice(0, 56) || "_";
    const place = field.in === "member" ? "body" : field.in;
    const name = unusedName(fields.has(plain) ? `${place}_${plain}` : plain, fields);
    fields.set(name, field);
    this.properties.push([name, schema]);
  }
}
