// Three ways to deploy a gateway with the hosted sign-in. Each is at `localhost` and its providers are at 127.0.0.1, so
// that a browser treats them as different sites.
import { readFileSync } from "node:fs";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { expect } from "vitest";
import { certificate } from "../support/certificate.ts";
import { Child, defer, Sandbox } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { SECRET, startRedis } from "./cluster-rig.ts";

interface Deployment {
  publicUrl(port: number): string;
  /** Resolves to the sandbox of one gateway, for commands. */
  start(config: object, port: number): Promise<Sandbox>;
}

export const DEPLOYMENTS: Record<string, Deployment> = {
  "one process": { publicUrl: (port) => `http://localhost:${port}`, start: startGateway },
  "two replicas behind nginx": {
    publicUrl: (port) => `http://localhost:${port}`,
    async start(config, port) {
      const redis = await startRedis();
      const ports = [await freePort(), await freePort()];
      const cluster = (own: number) => ({ redis: redis.url, secret: SECRET, advertise: `http://127.0.0.1:${own}` });
      const [first] = await Promise.all(ports.map((own) => startGateway({ ...config, cluster: cluster(own) }, own)));
      await startNginx(
        `upstream replicas { ${ports.map((own) => `server 127.0.0.1:${own};`).join(" ")} }
        server {
          listen 127.0.0.1:${port};
          location / { proxy_pass http://replicas; proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host $http_host; }
        }`,
        `http://localhost:${port}`,
      );
      return first;
    },
  },
  "TLS under a path prefix": {
    publicUrl: (port) => `https://localhost:${port}/tools`,
    async start(config, port) {
      const own = await freePort();
      const sandbox = await startGateway(config, own);
      const { cert, key } = certificate("localhost");
      const trusted = getCACertificates();
      setDefaultCACertificates([cert]);
      defer(() => setDefaultCACertificates(trusted));
      const documented = readFileSync("deploy/nginx/path-prefix.conf", "utf8");
      await startNginx(
        `server {
          listen 127.0.0.1:${port} ssl;
          ssl_certificate ${sandbox.write("cert.pem", cert)}; ssl_certificate_key ${sandbox.write("key.pem", key)};
          ${documented.replaceAll(":8931", `:${own}`)}
        }`,
        `https://localhost:${port}/tools`,
      );
      return sandbox;
    },
  },
};

async function startGateway(config: object, port: number) {
  const sandbox = new Sandbox({ ...config });
  const child = sandbox.spawn("serve", "--port", `${port}`, "--json");
  // A drain takes seconds, which no test should spend on cleaning up.
  defer(() => child.process.kill("SIGKILL"));
  await child.firstLine();
  return sandbox;
}

async function startNginx(blocks: string, base: string) {
  const nginx = new Sandbox();
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  const config = `daemon off; pid nginx.pid; error_log stderr; events {} http { access_log off; ${folders.join(" ")} ${blocks} }`;
  const args = ["-p", `${nginx.dir}/`, "-e", "stderr", "-c", nginx.write("nginx.conf", config)];
  new Child({ command: "nginx", args, env: { PATH: `${process.env.PATH}:/usr/sbin` } });
  await expect.poll(async () => (await fetch(`${base}/readyz`)).status).toBe(200);
}
