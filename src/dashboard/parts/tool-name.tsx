import type { VNode } from "preact";
import { visible } from "../../json/readable.ts";

/** A server's or caller's name. It wraps instead of being cut, since two names may differ only at the end. */
export function Name({ of }: { of: string }): VNode {
  return <span class="whole-name">{visible(of)}</span>;
}

export function ToolName({ server, tool = "" }: { server?: string; tool?: string }): VNode {
  return (
    <span class="tool-name whole-name">
      {server && <span class="muted">{visible(server)}/</span>}
      {visible(tool)}
    </span>
  );
}
