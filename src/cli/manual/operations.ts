/** Notes on the commands that watch gateways and read the audit log. */
export const operations: Record<string, string> = {};
