import { fileURLToPath } from "node:url";

export const scriptOf = (server: string) =>
  fileURLToPath(import.meta.resolve(`@modelcontextprotocol/${server}/dist/index.js`));

/** For `replace`: runs the copies in node_modules where a page would download a server with npx. */
export const LOCAL_SERVERS = Object.fromEntries([
  ["command: npx", "command: node"],
  ...["server-filesystem", "server-memory"].flatMap((server) => [
    [`npx -y @modelcontextprotocol/${server}`, `node "${scriptOf(server)}"`],
    [`-y, "@modelcontextprotocol/${server}"`, JSON.stringify(scriptOf(server))],
  ]),
]);
