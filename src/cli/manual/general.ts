/** Notes on the commands that check a config and try its tools. */
export const general: Record<string, string> = {};
