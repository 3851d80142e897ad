/** Notes on the commands for policy, approvals, marks and the lock. */
export const policy: Record<string, string> = {};
