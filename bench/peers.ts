// Other people's proxies, each set up as cheaply as it allows. Neither is a dependency.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { answersAt, bundles, freePort, NativePeer, Peer, probed } from "./launch.ts";
import type { Setting } from "./setting.ts";

const nginxPath = "/usr/sbin/nginx";
const mcpProxyPath = fileURLToPath(new URL("peers/node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs", bundles));

export const nginx = {
  missing: existsSync(nginxPath) ? undefined : "Install Debian's package nginx.",
  async start({ launcher, folder }: Setting, server: Peer): Promise<Peer> {
    const port = await freePort();
    const file = join(folder, "nginx.conf");
    const temporary = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"].map((kind) => `${kind}_temp_path ${kind};`);
    writeFileSync(
      file,
      `daemon off; master_process off; pid nginx.pid; error_log stderr;
      events {}
      http {
        access_log off; ${temporary.join(" ")}
        keepalive_requests 1000000000; keepalive_timeout 1h;
        client_max_body_size 2m; client_body_buffer_size 2m;
        upstream mcp { server 127.0.0.1:${server.port}; keepalive 32; keepalive_requests 1000000000; }
        server {
          listen 127.0.0.1:${port};
          location / {
            proxy_pass http://mcp; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;
          }
        }
      }`,
    );
    return launcher.adopt(new NativePeer([nginxPath, "-p", folder, "-c", file], port));
  },
};

export const mcpProxy = {
  missing: existsSync(mcpProxyPath) ? undefined : "Run `npm run bench:peers`.",
  async start({ launcher }: Setting, server: string[]): Promise<Peer> {
    const port = await freePort();
    // By default it listens on every address, and keeps each session's last 1,000 messages.
    const options = ["--host", "127.0.0.1", "--port", String(port), "--server", "stream", "--no-eventStore"];
    return launcher.adopt(new Peer(probed([mcpProxyPath, ...options, "--", ...server]), port), answersAt("/ping"));
  },
};
