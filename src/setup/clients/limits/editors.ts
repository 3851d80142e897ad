import { join } from "node:path";
import { mappingOf } from "../../../util/mapping.ts";
import { listOf, valueAt } from "../dialects.ts";
import { application, sameFolder } from "../folders.ts";
import { type EditorState, editorStates } from "./editor-state.ts";
import { ASKS, type Limit, type LimitQuery, NO_LIMIT, readSettings } from "./limit.ts";
import { limitOfLists } from "./server-lists.ts";

const VSCODE_LISTS = { allow: "chat.mcp.allowedServers", deny: "chat.mcp.deniedServers", launchFirst: false };
const SWITCHES = "mcp.enablement";
const CHOSEN_TOOLS = "chat/selectedTools";
const CURSOR_KEYS = ["cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers"];

export function vsCodeLimits(query: LimitQuery): Limit {
  const { server, project, shared } = query;
  const local = project ? [join(project, ".vscode/settings.json")] : [];
  const settings = readSettings([application("Code/User/settings.json"), ...local]);
  const states = relevant(editorStates("Code", [SWITCHES, CHOSEN_TOOLS]), query);
  const isServer = (id: string): boolean =>
    id.replace(shared ? /^mcp\.config\.ws\d+\./ : /^mcp\.config\.usrlocal\./, "\0") === `\0${server}`;
  const toolPrefix = `mcp_${server
    .toLowerCase()
    .replace(/[^\w-]+/g, "_")
    .slice(0, 13)}_`;
  const switches = limitOfSwitches(
    states,
    query,
    (values) => pairsIn(values[SWITCHES]).find(([id]) => isServer(id))?.[1],
  );
  const selective = states.filter(({ values }) =>
    ["toolSetEntries", "toolEntries"]
      .flatMap((key) => pairsIn(valueAt(values[CHOSEN_TOOLS], [key])))
      .some(([id, on]) => !on && (isServer(id) || id.startsWith(toolPrefix))),
  );
  const asking = settings.flatMap(({ path, data }) =>
    Object.entries(mappingOf(valueAt(data, ["chat.tools.eligibleForAutoApproval"])))
      .filter(([tool, eligible]) => eligible === "false" && tool.toLowerCase().startsWith(`${server.toLowerCase()}/`))
      .map(([tool]) => ({ path, tool: tool.slice(server.length + 1) })),
  );
  const { disabled, forbidden } = limitOfLists(query, settings, VSCODE_LISTS);
  return {
    disabled: disabled || switches.disabled,
    forbidden,
    denyTools: [],
    askTools: asking.map(({ tool }) => tool),
    projects: switches.projects,
    unportable: [
      ...switches.unportable,
      ...selective.map(() => "the tool picker"),
      ...asking.map(({ path }) => `${path} ${ASKS}`),
    ],
  };
}

export function cursorLimits(query: LimitQuery): Limit {
  const { server, shared } = query;
  const isServer = (id: string): boolean =>
    shared ? id.startsWith("project-") && id.endsWith(`-${server}`) : id === `user-${server}`;
  const states = relevant(editorStates("Cursor", CURSOR_KEYS), query);
  return limitOfSwitches(states, query, (values) =>
    Object.values(values).flatMap(listOf).some(isServer) ? false : undefined,
  );
}

/** Another folder's workspace has switches of its own, and other servers under the same ids. */
function relevant(states: EditorState[], { project }: LimitQuery): EditorState[] {
  return states.filter(({ folder }) => !project || !folder || sameFolder(folder, project));
}

/** A workspace's switch wins over the user's. A rule can switch a server off in one folder, but not on. */
function limitOfSwitches(
  states: EditorState[],
  { project }: LimitQuery,
  switchIn: (values: EditorState["values"]) => boolean | undefined,
): Limit {
  const set = states.filter(({ values }) => switchIn(values) !== undefined);
  const deciding = set.findLast(({ scope, folder }) => scope === "user" || (project && folder));
  const on = !deciding || switchIn(deciding.values);
  const others = set.filter(({ scope, values }) => scope !== "user" && switchIn(values) !== on);
  const differing = others.filter(({ folder }) => !folder || !on);
  const projects = others.flatMap(({ folder }) => folder ?? []);
  return { ...NO_LIMIT, disabled: !on, projects, unportable: differing.map(({ place }) => place) };
}

function pairsIn(value: unknown): [string, boolean][] {
  return Array.isArray(value) ? value.filter(Array.isArray).map(([id, on]) => [String(id), on !== false]) : [];
}
