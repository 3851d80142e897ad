import { firstServer } from "../../../config/openapi.ts";
import type { HttpLaunch } from "../../../config/types.ts";
import { stringifyExactly } from "../../../json/exact-integers.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { isMapping, type Mapping } from "../../../util/mapping.ts";
import type { ApiDocument } from "./document.ts";
import { type Operation, OperationReader } from "./operation.ts";
import { unusedName } from "./schemas.ts";

const METHODS = ["get", "head", "options", "post", "put", "patch", "delete"];

export interface Api {
  operations: Map<string, Operation>;
  /** The tools' definitions, as a JSON array. */
  tools: string;
  /** Why each operation that is not a tool is not. */
  leftOut: string[];
}

export function apiOf(document: ApiDocument, launch: HttpLaunch): Api {
  const operations = new Map<string, Operation>();
  const tools: string[] = [];
  const leftOut: string[] = [];
  const attempt = (what: string, work: () => void): void => {
    try {
      work();
    } catch (error) {
      leftOut.push(`Left out ${what}: ${messageOf(error)}.`);
    }
  };
  const base = baseOf(document, launch, firstServer(document.root));
  const add = (path: string, item: Mapping, method: string, written: Mapping): void => {
    if (!METHODS.includes(method)) throw new Error("its method is not supported");
    if (!path.startsWith("/")) throw new Error("its path does not begin with a slash");
    const own = firstServer(written) ?? firstServer(item);
    const reader = new OperationReader(document, launch, method, path, own ? baseOf(document, launch, own) : base);
    const tool = reader.read(item, written);
    const fromPath = `${method}_${path}`.replace(/[^a-z\d]+/gi, "_").replace(/_$/, "");
    const id = String(written.operationId ?? "").replace(/[^\w.-]+/g, "_");
    const name = unusedName(/[a-z\d]/i.test(id) ? id : fromPath, operations);
    tools.push(stringifyExactly({ name, ...tool }));
    operations.set(name, reader.operation);
  };
  for (const [path, value] of Object.entries(document.resolve(document.root.paths))) {
    if (path.startsWith("x-")) continue;
    attempt(path, () => {
      const item = document.resolve(value);
      for (const [method, written] of Object.entries(item)) {
        if (![...METHODS, "trace", "query"].includes(method) || !isMapping(written)) continue;
        const id = written.operationId ? ` (${written.operationId})` : "";
        attempt(`${method.toUpperCase()} ${path}${id}`, () => add(path, item, method, document.resolve(written)));
      }
    });
  }
  return { operations, tools: `[${tools.join(",")}]`, leftOut };
}

/** A document may choose the path, but the origin that gets the credentials is fixed by the config. */
function baseOf({ address }: ApiDocument, launch: HttpLaunch, server: string | undefined): URL {
  const configured = new URL(launch.url);
  if (launch.openapi?.hasUrl || server === undefined) return configured;
  const named = new URL(server, address.startsWith("file:") ? configured : address);
  if (named.origin !== configured.origin)
    throw new Error(`it names a server on another origin, ${named.origin}. Set url to the API's address`);
  return named;
}
