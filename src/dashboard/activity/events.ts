// How the audit log's events read as rows.
import type { ActivityRow } from "../../admin/model.ts";
import type { Tone } from "../format.ts";

/** By type, or by type and action: what it is about, and what happened. */
const EVENTS = new Map<string, [title: string, label: string, tone: Tone]>([
  ["approval requested", ["Approval", "Requested", "warn"]],
  ["approval partly approved", ["Approval", "Part approved", "warn"]],
  ["approval approved", ["Approval", "Approved", "good"]],
  ["approval denied", ["Approval", "Denied", "info"]],
  ["approval withdrawn", ["Approval", "Withdrawn", "quiet"]],
  ["start", ["Gateway", "Started", "quiet"]],
  ["reload", ["Config reload", "Accepted", "quiet"]],
  ["reload refused", ["Config reload", "Refused", "bad"]],
  ["restart", ["Server", "Restarted", "quiet"]],
  ["held", ["Lock", "Held", "warn"]],
  ["sign_in", ["Sign-in", "Signed in", "quiet"]],
  ["sign_in_ended", ["Sign-in", "Ended", "quiet"]],
  ["login_failed", ["Login", "Failed", "bad"]],
  ["login_failures_omitted", ["Logins", "Failed", "bad"]],
  ["link", ["Account", "Linked", "quiet"]],
  ["unlink", ["Account", "Unlinked", "quiet"]],
  ["block", ["Caller", "Blocked", "info"]],
  ["unblock", ["Caller", "Unblocked", "quiet"]],
  ["marks cleared", ["Marks", "Cleared", "quiet"]],
  ["retention", ["Expired records", "Deleted", "quiet"]],
  ["gap", ["Audit log", "Gap", "bad"]],
]);

export function eventOf({ type, action }: ActivityRow): { title: string; label: string; tone: Tone } {
  const [title, label, tone] = EVENTS.get(`${type} ${action}`) ??
    EVENTS.get(type) ?? [type, action ?? "Event", "quiet"];
  return { title, label, tone };
}

/** Who acted, and why. */
export function explanationOf({ by, reason }: ActivityRow): string {
  return [by && `by ${by}`, reason].filter(Boolean).join(": ");
}
