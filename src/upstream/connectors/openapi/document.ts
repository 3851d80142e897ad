import { firstServer, MAX_FILES, parseDocument, referencedFiles } from "../../../config/openapi.ts";
import { isMapping, type Mapping, mappingOf } from "../../../util/mapping.ts";

const MAX_HOPS = 32;

/** An OpenAPI document, with the files that it refers to. */
export class ApiDocument {
  readonly root: Mapping;
  readonly address: string;
  private readonly files: Map<string, unknown>;

  private constructor(address: string, files: Map<string, unknown>) {
    this.address = address;
    this.files = files;
    this.root = mappingOf(files.get(address));
  }

  /** A referenced file that cannot be read costs only the operations that need it. */
  static async load(address: string, read: (address: string) => Promise<string>): Promise<ApiDocument> {
    const files = new Map<string, unknown>();
    const wanted = new Set([address]);
    for (const file of wanted) {
      try {
        const text = await read(file);
        const content = parseDocument(text, { exactly: true });
        files.set(file, file === address ? await asVersion3(mappingOf(content)) : withFullReferences(content, file));
        for (const other of referencedFiles(text, file)) if (wanted.size < MAX_FILES) wanted.add(other);
      } catch (error) {
        if (file === address) throw error;
      }
    }
    return new ApiDocument(address, files);
  }

  /** Follows `$ref` until there is none. Members beside a reference win over its target's. */
  resolve(value: unknown): Mapping {
    let node = mappingOf(value);
    for (let hops = 0; typeof node.$ref === "string"; hops++) {
      const { $ref, ...siblings } = node;
      if (hops === MAX_HOPS) throw new Error(`the reference ${$ref} leads to itself`);
      node = { ...mappingOf(this.target($ref)), ...siblings };
    }
    return node;
  }

  private target(reference: string, depth = 0): unknown {
    const [file, pointer = ""] = reference.split("#");
    let node = this.files.get(file ? new URL(file, this.address).href : this.address);
    for (const step of decodeURIComponent(pointer).split("/").slice(1)) {
      const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
      // A whole section, such as `components.schemas`, may be in another file.
      if (isMapping(node) && typeof node.$ref === "string" && !Object.hasOwn(node, key) && depth < MAX_HOPS)
        node = this.target(node.$ref, depth + 1);
      node = node && Object.hasOwn(node, key) ? (node as Mapping)[key] : undefined;
    }
    if (node === undefined || /^[^/]/.test(pointer))
      throw new Error(`the reference ${reference} is missing or out of reach`);
    return node;
  }
}

async function asVersion3(root: Mapping): Promise<unknown> {
  if (/^3\b/.test(String(root.openapi))) return root;
  if (!/^2\b/.test(String(root.swagger))) throw new Error("it is neither OpenAPI 3 nor Swagger 2");
  const { upgrade } = await import("@scalar/openapi-parser");
  // The upgrade would guess a scheme where the document has none.
  const servers = [{ url: firstServer(root) }];
  return { ...upgrade({ ...root, swagger: "2.0" }).specification, servers };
}

function withFullReferences(node: unknown, file: string): unknown {
  if (isMapping(node) && typeof node.$ref === "string") node.$ref = URL.parse(node.$ref, file)?.href ?? node.$ref;
  if (typeof node === "object" && node) for (const child of Object.values(node)) withFullReferences(child, file);
  return node;
}
