// Changes to gateway.yaml, which keep its comments and layout.
import { basename, extname } from "node:path";
import { type Document, isScalar, isSeq, parseDocument, type Scalar, type Tags, type YAMLMap } from "yaml";
import { mappingOf } from "../../util/mapping.ts";
import type { Entry } from "./dialects.ts";
import { type GatewayFile, withPolicy } from "./gateway-file.ts";

const OPENING = "# Manifold's servers. `manifold check` validates this file; `manifold doctor` starts each server.\n\n";

/** Each change is made to the text and to the `GatewayFile` alike. */
export class GatewayDraft {
  readonly envFile: string;
  readonly #gateway: GatewayFile;
  readonly #document: Document;
  readonly #before: string;

  constructor(gateway: GatewayFile) {
    const { text, path } = gateway.source;
    this.#gateway = gateway;
    this.#document = parseDocument(text.trim() ? text : `${OPENING}servers:\n`, { customTags: numbersAsTyped });
    this.#before = this.#document.toString();
    this.envFile = String(gateway.settings.envFile ?? `${basename(path, extname(path))}.env`);
  }

  /** Absent if nothing changed. */
  get text(): string | undefined {
    if (this.#document.toString() === this.#before) return undefined;
    return this.#document.toString({ lineWidth: 0, flowCollectionPadding: false });
  }

  /** Whether the server was in the file before this draft. */
  had(server: string): boolean {
    return server in mappingOf(this.#gateway.settings[this.#listOf(server)]);
  }

  /** `written` is `entry` without its secrets. */
  addServer(name: string, entry: Entry, written: Entry, comment: string): void {
    const document = this.#document;
    const key = document.createNode(name);
    key.commentBefore = ` ${comment}`;
    if (!document.get("servers")) document.set("servers", document.createNode({}));
    const node = this.#nodeOf(entry.disabled === "true" ? { ...written, disabled: true } : written);
    document.addIn(["servers"], document.createPair(key, node));
    this.#gateway.servers.set(name, withPolicy(entry, name, this.#gateway.settings));
  }

  set(server: string, key: string, value: unknown): void {
    const entry = mappingOf(this.#gateway.servers.get(server));
    const path = [this.#listOf(server), server, key];
    const earlier = entry[key];
    entry[key] = value;
    // Added items go after the others, whose comments stay.
    const grows = Array.isArray(earlier) && Array.isArray(value) && earlier.every((item, at) => item === value[at]);
    if (grows && isSeq(this.#document.getIn(path)))
      for (const item of value.slice(earlier.length)) this.#document.addIn(path, item);
    else this.#document.setIn(path, key === "disabled" ? false : value);
  }

  addRules(rules: Entry[]): void {
    if (rules.length === 0) return;
    const { settings } = this.#gateway;
    const document = this.#document;
    const policy = mappingOf(settings.policy);
    if (!settings.policy) document.set("policy", document.createNode({}));
    if (!policy.rules) document.setIn(["policy", "rules"], document.createNode([]));
    for (const rule of rules) document.addIn(["policy", "rules"], this.#nodeOf(rule));
    settings.policy = { ...policy, rules: [policy.rules ?? [], rules].flat() };
  }

  nameEnvFile(): void {
    if (this.#gateway.settings.envFile) return;
    const key = this.#document.createNode("envFile");
    if (isScalar(key))
      Object.assign(key, { spaceBefore: true, commentBefore: " The secrets. Keep that file private." });
    this.#document.add(this.#document.createPair(key, this.envFile));
  }

  #listOf(server: string): string {
    return server in mappingOf(this.#gateway.settings.mcpServers) ? "mcpServers" : "servers";
  }

  #nodeOf(settings: Entry): YAMLMap {
    const node = this.#document.createNode(settings) as YAMLMap;
    for (const { value } of node.items) if (isSeq(value)) value.flow = true;
    return node;
  }
}

/** `007` is an argument, and must not be written back as `7`. */
function numbersAsTyped(tags: Tags): Tags {
  const stringify = ({ source }: Scalar): string => String(source);
  return tags.map((tag) =>
    typeof tag === "object" && !tag.collection && /int|float/.test(tag.tag) ? { ...tag, stringify } : tag,
  );
}
