// What an admin can do to a caller: the question to confirm, and the request.
import type { AccountRow } from "../../admin/model.ts";
import { Failure } from "../request.ts";
import { ask } from "../session.ts";

export interface Change {
  verb: string;
  /** Absent where the admin has yet to name a caller. */
  who?: string;
  effect: string;
  /** Resolves to what happened, in words. */
  apply(who: string): Promise<string>;
}

export function block(who?: string): Change {
  return {
    verb: "Block",
    who,
    effect:
      "Their calls and sessions end now, and they are refused until an admin unblocks them. That holds for admins too, yourself included.",
    async apply(who) {
      await ask("POST /api/callers/:who/block", { who });
      return `${who} is blocked.`;
    },
  };
}

export function unblock(who: string): Change {
  return {
    verb: "Unblock",
    who,
    effect: "They can use the gateway again, unless another block covers them.",
    async apply() {
      await ask("POST /api/callers/:who/unblock", { who });
      return `The block on ${who} is lifted.`;
    },
  };
}

export function clearMarks(who: string): Change {
  return {
    verb: "Clear marks",
    who,
    effect:
      "Rules will treat this caller, in every process, as if it had read nothing. Its conversation may still hold what it read.",
    async apply() {
      const { processes } = await ask("POST /api/callers/:who/clear-marks", { who });
      const silent = processes.find(({ unreachable }) => unreachable);
      if (silent) throw new Failure(`Some marks may remain. ${silent.unreachable}`);
      return processes.some(({ cleared }) => cleared) ? `Cleared the marks of ${who}.` : `${who} had no marks left.`;
    },
  };
}

export function unlink({ who, server }: AccountRow): Change {
  return {
    verb: "Unlink",
    who,
    effect: `The gateway deletes their tokens for ${server}, and asks its provider to revoke them. They can link again.`,
    async apply() {
      const { revoked } = await ask("POST /api/accounts/:who/:server/unlink", { who, server });
      return `Unlinked ${who} from ${server}.${revoked ? "" : " Its provider did not revoke the tokens."}`;
    },
  };
}
