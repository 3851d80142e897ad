// Other people's gateways in Go and Rust. Each gets a key, a tool filter and a log of its calls where it has them.
// Its telemetry, update checks and other downloads are off, and it listens on loopback only.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { httpConnection } from "./client/http.ts";
import { LoadClient } from "./client/load.ts";
import { freePort, NativePeer, type Peer } from "./launch.ts";
import { type Json, serverKey, type Transport, type Upstream } from "./protocol.ts";
import type { Setting } from "./setting.ts";
import { toolName, workloads } from "./workloads.ts";

export interface NativeGateway {
  title: string;
  binary: string;
  prefix: string;
  path: string;
  /** The kinds of server that it can reach. */
  servers: Transport[];
  /** The files are JSON, which is YAML too, and lie in its home folder. */
  setUp(port: number, server: Upstream, key: string): { args: string[]; env?: string[]; files: Record<string, Json> };
}

/** github.com/smart-mcp-proxy/mcpproxy-go */
export const mcpproxy: NativeGateway = {
  title: "mcpproxy-go",
  binary: "mcpproxy",
  prefix: `${serverKey}__`,
  path: "/mcp/all",
  servers: ["stdio", "http"],
  setUp: (port, server, key) => ({
    args: ["serve", "--config", "config.json"],
    env: ["DO_NOT_TRACK=1", "MCPPROXY_DISABLE_AUTO_UPDATE=true", "HEADLESS=true"],
    files: {
      "config.json": {
        listen: `127.0.0.1:${port}`,
        api_key: key,
        require_mcp_auth: true,
        mcpServers: [{ name: serverKey, ...server, enabled: true, quarantined: false, enabled_tools: [toolName(0)] }],
        telemetry: { enabled: false },
        update_check: { enabled: false },
        check_server_repo: false,
        enable_socket: false,
        // The rest is work that Manifold does not do in this benchmark.
        quarantine_enabled: false,
        tokenizer: { enabled: false },
        sensitive_data_detection: { enabled: false },
        tool_response_limit: 0,
        logging: { level: "error", enable_console: true },
      },
    },
  }),
};

/** github.com/TBXark/mcp-proxy. It serves each server at a path of its own, so it merges and renames nothing. */
export const mcpProxyGo: NativeGateway = {
  title: "TBXark/mcp-proxy",
  binary: "mcp-proxy-go",
  prefix: "",
  path: `/${serverKey}/mcp`,
  servers: ["stdio", "http"],
  setUp: (port, server, key) => ({
    args: ["--config", "config.json"],
    files: {
      "config.json": {
        mcpProxy: {
          baseURL: `http://127.0.0.1:${port}`,
          addr: `127.0.0.1:${port}`,
          name: "bench",
          version: "1",
          type: "streamable-http",
          options: { authTokens: [key] },
        },
        mcpServers: {
          [serverKey]: {
            ...server,
            ...("url" in server && { transportType: "streamable-http" }),
            options: { toolFilter: { mode: "allow", list: [toolName(0)] } },
          },
        },
      },
    },
  }),
};

/** github.com/agentgateway/agentgateway */
export const agentgateway: NativeGateway = {
  title: "agentgateway",
  binary: "agentgateway",
  prefix: "",
  path: "/mcp",
  servers: ["stdio", "http"],
  setUp: (port, server, key) => ({
    args: ["--file", "config.yaml"],
    files: {
      "config.yaml": {
        config: { adminAddr: "off", statsAddr: "off", readinessAddr: "off" },
        gateways: { default: { port, bindAddress: "127.0.0.1" } },
        mcp: {
          policies: {
            apiKey: { mode: "strict", keys: [{ key }] },
            mcpAuthorization: { rules: [`mcp.tool.name == "${toolName(0)}"`] },
          },
          targets: [
            "url" in server
              ? { name: serverKey, mcp: { host: server.url } }
              : { name: serverKey, stdio: { cmd: server.command, args: server.args } },
          ],
        },
      },
    },
  }),
};

export function findBinary({ binary }: NativeGateway): string | undefined {
  return process.env.PATH?.split(delimiter)
    .map((folder) => join(folder, binary))
    .find(existsSync);
}

/** With an empty environment, and the setting's folder for its home. It is ready once it has answered a call. */
export async function startNative(
  gateway: NativeGateway,
  { launcher, folder, workload }: Setting,
  server: Upstream,
  key: string,
): Promise<Peer> {
  const port = await freePort();
  const { args, env = [], files } = gateway.setUp(port, server, key);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), JSON.stringify(content));
  }
  const command = ["env", "-i", "-C", folder, `HOME=${folder}`, ...env, findBinary(gateway) as string, ...args];
  return launcher.adopt(new NativePeer(command, port), async () => {
    const connection = httpConnection(port, key, gateway.path);
    const client = new LoadClient(connection, "legacy", workloads[workload](), gateway.prefix);
    return client
      .open()
      .then(() => client.run(0.001))
      .then(({ length }) => length > 0)
      .finally(connection.hangUp);
  });
}
