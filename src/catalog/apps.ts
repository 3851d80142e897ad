import type { Json } from "../json/json.ts";
import { quote, toJson, withMembers } from "../json/splice.ts";
import type { Entry, Route } from "./route.ts";
import { qualify } from "./uris.ts";

const OLDER_KEY = "ui/resourceUri";

function appUriOf(tool: Json | undefined): string | undefined {
  const meta = tool?.get("_meta");
  return (meta?.get("ui")?.get("resourceUri") ?? meta?.get(OLDER_KEY))?.string;
}

/** What MCP Apps need of a list of tools. */
export class Apps {
  /** The servers whose tools point to each `ui://` page. A page need not be listed as a resource. */
  readonly pages = new Map<string, string[]>();
  /** An app knows nothing of prefixes, and calls its tools by the server's own names. `undefined` marks a shared name. */
  readonly byOwnName = new Map<string, Route | undefined>();

  constructor(tools: readonly Entry[]) {
    for (const { route } of tools) {
      const uri = appUriOf(route.definition);
      if (uri !== undefined) this.pages.set(uri, [...new Set([...(this.pages.get(uri) ?? []), route.server.name])]);
      const ui = route.definition?.get("_meta")?.get("ui");
      const callable =
        ui
          ?.get("visibility")
          ?.each()
          .some((whom) => whom.string === "app") ??
        (ui || uri !== undefined);
      if (callable) this.byOwnName.set(route.name, this.byOwnName.has(route.name) ? undefined : route);
    }
  }

  /** A tool whose page has the same URI as another server's points to its own. */
  disambiguate(entry: Entry): Entry {
    const { route } = entry;
    const uri = appUriOf(route.definition);
    if (uri === undefined || this.pages.get(uri)?.length === 1) return entry;
    const resourceUri = quote(qualify(route.server.name, uri));
    const meta = route.definition?.get("_meta");
    const ui = meta?.get("ui");
    const _meta = withMembers(meta, {
      ui: ui?.get("resourceUri") ? withMembers(ui, { resourceUri }) : ui,
      [OLDER_KEY]: meta?.get(OLDER_KEY) && resourceUri,
    });
    return { route, listed: withMembers(toJson(entry.listed), { _meta }) };
  }
}
