/** Notes on the commands that serve a team and let callers in. */
export const access: Record<string, string> = {};
