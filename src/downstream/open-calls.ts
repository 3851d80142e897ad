import type { Json } from "../json/json.ts";
import { excerptOf } from "../json/prefix.ts";
import type { Call } from "../protocol/call.ts";
import { GatewayError } from "../protocol/errors.ts";
import { usableId } from "../protocol/message.ts";
import { SlotTable } from "../util/slot-table.ts";

interface Open {
  id: Json;
  /** The id as text, once a cancellation has needed it. */
  key?: string;
  call: Pick<Call, "abort">;
}

/** What one connection has open, so that it can be cancelled by the id that the client gave it. */
export class OpenCalls extends SlotTable<Open> {
  /** Acts on `notifications/cancelled`. */
  cancel(params: Json): void {
    const id = usableId(params.get("requestId"));
    const reason = excerptOf(params.get("reason")) ?? "The client cancelled the call.";
    const wanted = id?.canonical;
    const open = this.find((each) => {
      each.key ??= each.id.canonical;
      return each.key === wanted;
    });
    open?.call.abort(new GatewayError("cancelled", reason));
  }

  cancelAll(): void {
    for (const { call } of this) call.abort(clientGone());
  }
}

export function clientGone(): GatewayError {
  return new GatewayError("cancelled", "The client has gone.");
}
