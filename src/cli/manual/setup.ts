/** Notes on the commands that set up clients and servers. */
export const setup: Record<string, string> = {};
