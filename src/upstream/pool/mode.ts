/**
 * `stdio`: one client, whose servers live as long as it does. `serve`: instances come and go with their callers.
 * `command`: one request, which asks the servers themselves rather than the cache.
 */
export type Mode = "stdio" | "serve" | "command";
