import type { VNode } from "preact";
import type { MergedTool } from "../../admin/model.ts";
import { readable, visible } from "../../json/readable.ts";
import { integer } from "../format.ts";
import { Code } from "../parts/code.tsx";
import { Drawer } from "../parts/drawer.tsx";
import { Facts } from "../parts/facts.tsx";
import { Loaded } from "../parts/loaded.tsx";
import { ToolName } from "../parts/tool-name.tsx";
import { usePoll } from "../poll.ts";
import { linkTo, type Params } from "../route.ts";
import { ask } from "../session.ts";
import { processLabel, type SystemState } from "../system.ts";
import { Diff } from "./diff.tsx";
import { Rules } from "./rules.tsx";

function descriptionIn(definition: string): string {
  const { description } = JSON.parse(definition) as { description?: unknown };
  return typeof description === "string" ? description.split(/\r?\n/).map(visible).join("\n") : "";
}

interface Props {
  of: MergedTool;
  params: Params;
  system: SystemState;
  onClose(): void;
}

export function ToolDrawer({ of, params: { as, profile }, system, onClose }: Props): VNode {
  const { process, server, tool, elsewhere = [] } = of;
  const detail = usePoll("tool", 10_000, () => ask("GET /api/tool", { process, server, tool, as, profile }));
  return (
    <Drawer title={<ToolName server={server} tool={tool} />} onClose={onClose}>
      <Loaded from={detail}>
        {({ name, hiddenBy, bySearch, tokens, definition, change, ...policy }) => (
          <>
            <p class="prose">{descriptionIn(definition)}</p>
            <Facts
              of={{
                ...(name === null ? { "Hidden by": hiddenBy } : { "Exposed as": name }),
                "Own name": tool,
                "Context cost":
                  tokens > 0 ? `about ${integer(tokens)} tokens` : bySearch ? "None until it is found" : "None",
              }}
            />
            {elsewhere.map(({ process, hiddenBy }) => (
              <p key={process}>
                In {processLabel(system, process)}, it is hidden by {visible(hiddenBy)}.
              </p>
            ))}
            <a href={linkTo("activity", { server, tool })}>Show its calls</a>
            {change && <h3>Held back by the lock</h3>}
            {change && <Diff change={change} />}
            {server && <h3>Policy</h3>}
            {server && <Rules rules={policy.rules} otherwise={policy.default} />}
            <h3>Definition and schema</h3>
            <Code label="Definition" text={readable(definition)} />
          </>
        )}
      </Loaded>
    </Drawer>
  );
}
