// A real Redis, replicas with state folders of their own, and a round-robin nginx, all on loopback.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, vi } from "vitest";
import { Child, type Config, defer, HttpGateway, Sandbox, temporaryFolder } from "../support/index.ts";
import { freePort } from "../support/ports.ts";

export const SECRET = "a-cluster-secret-of-32-characters-or-more";
export const REDIS_PASSWORD = "the-redis-password";
/** The API key of a caller. Unless the config has its own `auth`, these callers exist: CALLERS, and the admin `root`. */
export const keyOf = (name: string) => `${name}-key-0123456789abcdef0123456789abcdef`;
const tokens = { token: keyOf("ann"), adminToken: keyOf("root") };
export const CALLERS = ["ann", "bob", "cat", "dan"] as const;

const LONG = { timeout: 20_000, interval: 50 };
const env = { PATH: `${process.env.PATH}:/usr/sbin` };

export class RedisServer {
  child!: Child;
  dir!: string;
  options: string[] = [];
  readonly url: string;
  readonly port: number;

  constructor(port: number) {
    this.port = port;
    this.url = `redis://:${REDIS_PASSWORD}@127.0.0.1:${port}`;
  }

  /** It starts empty, unless given a folder with its files. */
  async start(dir = temporaryFolder()) {
    this.dir = dir;
    const args = ["--bind", "127.0.0.1", "--port", `${this.port}`, "--save", "", "--requirepass", REDIS_PASSWORD];
    const child = new Child({ command: "redis-server", args: [...args, ...this.options], cwd: dir, env });
    this.child = child;
    await child.until(() => child.stdout.includes("Ready to accept") || undefined);
  }

  stop() {
    return this.child.stop();
  }

  async command(name: string, ...args: string[]) {
    const client = new Redis(this.url, { retryStrategy: () => null }).on("error", () => {});
    return client.call(name, ...args).finally(() => client.disconnect());
  }
}

export async function startRedis(...options: string[]) {
  const redis = new RedisServer(await freePort());
  redis.options = options;
  await redis.start();
  return redis;
}

export class Rig {
  readonly replicas: HttpGateway[] = [];
  /** The replicas through nginx. Like each replica, it uses ann's key unless given another. */
  front!: HttpGateway;
  private readonly nginx = new Sandbox();
  readonly redis: RedisServer;
  private readonly ports: number[];
  private readonly frontPort: number;

  private constructor(redis: RedisServer, ports: number[], frontPort: number) {
    this.redis = redis;
    this.ports = ports;
    this.frontPort = frontPort;
  }

  static async start(config: Exclude<Config, string>, count = 3) {
    const ports = await Promise.all(Array.from({ length: count }, freePort));
    const rig = new Rig(new RedisServer(await freePort()), ports, await freePort());
    await rig.redis.start();
    const auth = { keys: [...CALLERS, "root"].map((name) => ({ name, key: keyOf(name) })), admins: ["key:root"] };
    await Promise.all(
      ports.map((port, index) => {
        const cluster = { redis: rig.redis.url, secret: SECRET, advertise: `http://127.0.0.1:${port}` };
        return rig.startReplica(index, new Sandbox({ auth, ...config, cluster }));
      }),
    );
    await rig.startNginx();
    return rig;
  }

  replica(index: number) {
    return this.replicas[index] as HttpGateway;
  }

  /** Starts a replica, or starts it again with the same port and state. */
  async startReplica(index: number, sandbox = this.replica(index).sandbox) {
    const child = sandbox.spawn("serve", "--port", `${this.ports[index]}`, "--json", "--show-secrets");
    // A drain takes seconds, which no test should spend on cleaning up.
    defer(() => child.process.kill("SIGKILL"));
    const address = JSON.parse(await child.firstLine());
    this.replicas[index] = new HttpGateway(sandbox, child, { ...address, ...tokens });
  }

  /** Stops a replica as an orchestrator would: a signal, and out of the balancer once it says that it is not ready. */
  async restart(index: number) {
    const { child } = this.replica(index);
    child.process.kill("SIGTERM");
    await answers(this.replica(index), 503);
    this.balance(index);
    await child.exited;
    await this.startReplica(index);
    this.balance();
  }

  /** Kills a replica and starts it again, with these settings in `cluster`. */
  async replace(index: number, cluster: object = {}) {
    const { child } = this.replica(index);
    child.process.kill("SIGKILL");
    await child.exited;
    // So that its callers move without waiting for its lease to end.
    for (const key of (await this.redis.command("KEYS", "*:lease:*").catch(() => [])) as string[]) {
      const lease = String(await this.redis.command("GET", key));
      if (lease.includes(`:${this.ports[index]}"`)) await this.redis.command("DEL", key);
    }
    this.configure(index, cluster);
    await this.startReplica(index);
  }

  /** Changes settings in a replica's `cluster`. */
  configure(index: number, cluster: object) {
    const { sandbox } = this.replica(index);
    const config = JSON.parse(readFileSync(sandbox.env.MANIFOLD_CONFIG, "utf8"));
    sandbox.configure({ ...config, cluster: { ...config.cluster, ...cluster } });
  }

  private balance(without?: number) {
    this.configureNginx(without);
    this.front.child.process.kill("SIGHUP");
  }

  private configureNginx(without?: number) {
    const servers = this.ports.filter((_, index) => index !== without);
    const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
    return this.nginx.write(
      "nginx.conf",
      `daemon off; pid nginx.pid; error_log stderr; worker_shutdown_timeout 30s; events {}
      http {
        access_log off; client_body_buffer_size 1m; ${folders.join(" ")}
        upstream replicas { ${servers.map((port) => `server 127.0.0.1:${port} max_fails=0;`).join(" ")} }
        server {
          listen 127.0.0.1:${this.frontPort};
          # A reload closes idle connections, which would race with a client's next request.
          keepalive_timeout 0;
          location / {
            proxy_pass http://replicas; proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host $http_host;
          }
        }
      }`,
    );
  }

  private async startNginx() {
    const args = ["-p", join(this.nginx.dir, "/"), "-e", "stderr", "-c", this.configureNginx()];
    const child = new Child({ command: "nginx", args, env });
    const url = `http://127.0.0.1:${this.frontPort}/mcp`;
    this.front = new HttpGateway(this.nginx, child, { url, ...tokens });
    await answers(this.front, 200);
  }
}

function answers(gateway: HttpGateway, readiness: number) {
  return vi.waitFor(async () => expect((await gateway.get("/readyz")).status).toBe(readiness), LONG);
}
