import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { MergedTool } from "../../admin/model.ts";
import { visible } from "../../json/readable.ts";
import { compact, count, integer } from "../format.ts";
import { type Column, Table } from "../parts/table.tsx";
import { Name, ToolName } from "../parts/tool-name.tsx";
import type { Params } from "../route.ts";
import type { SystemState } from "../system.ts";
import { Exposure } from "./exposure.tsx";
import { ToolDrawer } from "./tool-drawer.tsx";

/** Rows are drawn this many at a time. */
const PAGE = 100;

function totalsOf(tools: MergedTool[], as: string[]): string {
  const hidden = tools.filter(({ hiddenBy }) => hiddenBy).length;
  const tokens = tools.reduce((sum, tool) => sum + tool.tokens, 0);
  const exposed = `${count(tools.length - hidden, "tool")} exposed to ${visible(as.join(" or "))}, about ${compact(tokens)} tokens of context`;
  return hidden > 0 ? `${exposed}; ${integer(hidden)} hidden` : exposed;
}

interface Props {
  tools: MergedTool[];
  as: string[];
  system: SystemState;
  params: Params;
}

export function ToolList({ tools, as, system, params }: Props): VNode {
  const [shown, setShown] = useState(PAGE);
  const [open, setOpen] = useState<MergedTool>();
  const rows = useMemo(
    () => (params.order === "cost" ? tools.toSorted((one, other) => other.tokens - one.tokens) : tools),
    [tools, params.order],
  );
  const columns: Column<MergedTool>[] = [
    {
      title: "Tool",
      cell: (tool) => (
        <>
          <button type="button" class="row-link" onClick={() => setOpen(tool)}>
            <ToolName {...tool} />
          </button>
          <div class="narrow-only">
            <Exposure tool={tool} />
          </div>
        </>
      ),
    },
    {
      title: "Exposed as",
      look: "wide",
      cell: (tool) => (
        <div class="exposure">
          {tool.name !== null && (
            <code>
              <Name of={tool.name} />
            </code>
          )}
          <Exposure tool={tool} />
        </div>
      ),
    },
    { title: "Description", look: "wide l muted", cell: ({ summary }) => visible(summary.replace(/\s+/g, " ")) },
    { title: "Tokens", look: "figure xs", cell: ({ tokens }) => (tokens > 0 ? integer(tokens) : "–") },
  ];
  return (
    <section class="card tool-list">
      <Table
        label="Tools"
        columns={columns}
        rows={rows.slice(0, shown)}
        keyOf={({ server, tool }) => `${server}/${tool}`}
      />
      <footer>
        <span role="status">{totalsOf(tools, as)}</span>
        {tools.length > shown && (
          <button type="button" onClick={() => setShown(shown + PAGE)}>
            Show more
          </button>
        )}
      </footer>
      {open && <ToolDrawer of={open} params={params} system={system} onClose={() => setOpen(undefined)} />}
    </section>
  );
}
