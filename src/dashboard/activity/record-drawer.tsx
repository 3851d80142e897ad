import type { VNode } from "preact";
import type { ActivityRow } from "../../admin/model.ts";
import { readable } from "../../json/readable.ts";
import { latency, moment } from "../format.ts";
import { Code } from "../parts/code.tsx";
import { Drawer } from "../parts/drawer.tsx";
import { Facts } from "../parts/facts.tsx";
import { EndingBadge } from "./ending-badge.tsx";
import { ScriptLink, Subject } from "./subject.tsx";

export function RecordDrawer({ row, onClose }: { row: ActivityRow; onClose(): void }): VNode {
  const { time, caller, by, method, outcome, reason, durationMs, record, result } = row;
  const took = durationMs === undefined ? undefined : latency(durationMs);
  return (
    <Drawer title={<Subject row={row} />} onClose={onClose}>
      <p>
        <EndingBadge row={row} /> <ScriptLink row={row} onClick={onClose} />
      </p>
      <Facts
        of={{
          Time: moment(time),
          Caller: caller,
          By: by,
          Method: method,
          Outcome: outcome,
          Took: took,
          Reason: reason,
        }}
      />
      <h3>Record</h3>
      <Code label="Record" text={readable(record)} />
      {result && <h3>Result</h3>}
      {result && <Code label="Result" text={readable(result)} />}
    </Drawer>
  );
}
