import type { Route } from "../../catalog/route.ts";
import type { Config, ServerConfig } from "../../config/types.ts";
import type { Json } from "../../json/json.ts";
import { atOnce, type Sliced } from "../../json/pieces.ts";
import { excerpt } from "../../json/strings.ts";
import type { ArgumentKind } from "../../policy/paths/argument-kinds.ts";
import { type InstanceLaunch, type LocalHost, localHostOf } from "../../policy/paths/host.ts";
import { Locator } from "../../policy/paths/locator.ts";
import { MAX_PATH, PathError } from "../../policy/paths/spelling.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { type OwnPaths, ownPathsOf } from "../../upstream/own-paths.ts";
import { type CallPlace, type Candidate, OwnPathSearch } from "./search.ts";
import { PathFilter } from "./strings.ts";

/** Moving or copying a folder takes along what is in it, to a path that nothing guards. */
const MOVING_TOOL = /move|rename|copy|delete|(?<![a-z])(?:mv|cp|rm|rmdir)(?![a-z])/i;
const SOURCE = /source|src|^from|^old|^(?:file|dir|directory|folder|path)_?(?:path)?s?$/i;
const DESTINATION = /dest|dst|target|^new|^to/i;
const REPOSITORY = /^repo(?:sitory)?(?:_?(?:path|name|dir))?$/i;
/** A `..` could make a relative path of it. */
const WEB_ADDRESS = /^https?:\/\/(?!.*(?:\.|%2e){2})/is;
/** A link to one of the gateway's own paths seldom changes, so it is not followed again for each call. */
const RESOLVED_FOR_MS = 1000;

/** Refuses the calls to local servers that name the gateway's own files. */
export class OwnFilesGuard {
  private readonly own: OwnPaths;
  private readonly filter: PathFilter;
  private readonly searches = new WeakMap<LocalHost, { search: OwnPathSearch; madeAt: number }>();

  constructor(config: Config, stateDir: string) {
    const own = ownPathsOf(config, stateDir);
    this.own = own;
    this.filter = new PathFilter([...own.files, ...own.folders]);
  }

  /** Throws the refusal. The instance's own folder lies in the state folder, but is the server's to use. */
  check(route: Route, args: Json | undefined, instance?: InstanceLaunch): void {
    atOnce(this.checkInSlices(route, args, instance));
  }

  /** As `check`. An ordinary call takes one slice. */
  *checkInSlices(route: Route, args: Json | undefined, instance?: InstanceLaunch): Sliced<void> {
    const { server, primitive, name } = route;
    const host = server.allowOwnFiles ? undefined : localHostOf(server, instance);
    if (!host) return;
    let place: CallPlace | undefined;
    const visit = (text: string, key: string, kind: ArgumentKind): void => {
      if (WEB_ADDRESS.test(text)) return;
      place ??= placeOf(route, args, new Locator(host), instance?.folder);
      const from = REPOSITORY.test(key) ? { ...place, repository: undefined } : place;
      if (this.searchFor(host).finds({ text, kind, role: roleOf(name, key) }, from)) throw refusal(key);
    };
    try {
      if (primitive === "resources") visit(name, "uri", "path");
      if (args) yield* this.filter.scan(args.members, visit);
    } catch (error) {
      if (!(error instanceof PathError)) throw error;
      throw new GatewayError("denied", `The call cannot be checked: ${error.message}.`, { reason: "allowOwnFiles" });
    }
  }

  /** The folders that a server is given which hold the gateway's own files, or are among them. */
  exposedBy(server: ServerConfig): string[] {
    const host = localHostOf(server);
    return host?.given.filter((folder) => this.searchFor(host).overlaps(folder, new Locator(host))) ?? [];
  }

  private searchFor(host: LocalHost): OwnPathSearch {
    const now = performance.now();
    let known = this.searches.get(host);
    if (!known || now - known.madeAt > RESOLVED_FOR_MS) {
      known = { search: new OwnPathSearch(this.own, host), madeAt: now };
      this.searches.set(host, known);
    }
    return known.search;
  }
}

function placeOf({ definition }: Route, args: Json | undefined, locator: Locator, instanceFolder?: string): CallPlace {
  // An argument that the tool does not declare would mislead only the guard.
  const declared = definition?.get("inputSchema")?.get("properties");
  const repository = declared?.members
    .flatMap(({ key }) => (REPOSITORY.test(key) && args?.get(key)) || [])
    .sort((one, other) => one.start - other.start)
    .find(({ size }) => size < MAX_PATH)?.string;
  return { locator, exempt: instanceFolder ? locator.formsOf(instanceFolder) : [], repository };
}

function roleOf(tool: string, key: string): Candidate["role"] {
  if (!MOVING_TOOL.test(tool)) return undefined;
  if (SOURCE.test(key)) return "source";
  return DESTINATION.test(key) ? "destination" : undefined;
}

function refusal(key: string): GatewayError {
  const message =
    `${key ? `"${excerpt(key, 60)}"` : "An argument"} names the gateway's own config or state, which no call may read, change or move. ` +
    "If you meant another file, give its full path. Otherwise ask the user to do it.";
  return new GatewayError("denied", message, { reason: "allowOwnFiles" });
}
