import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startIssuer } from "./issuer.ts";
import { type Peer, program } from "./launch.ts";
import { agentgateway, findBinary, mcpProxyGo, mcpproxy, type NativeGateway, startNative } from "./native-gateways.ts";
import { mcpProxy, nginx } from "./peers.ts";
import { type Era, gatewayPrefix, type Json, serverKey, type Transport, type Upstream } from "./protocol.ts";
import type { Ends, Setting } from "./setting.ts";
import { hostCpuMicros } from "./shared-host.ts";
import { toolName, type WorkloadName } from "./workloads.ts";

/** What stands between the load client and the server. */
export interface Subject {
  title: string;
  isGateway: boolean;
  /** What it puts before the name of a tool or a prompt. */
  prefix?: string;
  /** Its HTTP endpoint, if not /mcp. */
  path?: string;
  /** How to install it, if it is not installed. */
  missing?: string;
  /** Whether it can carry this workload on this route. Unset, it carries all. */
  carries?(route: Ends<Transport>, workload: WorkloadName): boolean;
  /** What the load client sends in place of the key. */
  token?: string;
  /** The CPU time so far of its processes other than the one that `start` returns. `folder` is the setting's. */
  otherCpuMicros?(folder: string): number;
  speaks(eras: Ends<Era>): boolean;
  /** Returns the process that the load client talks to. */
  start(setting: Setting): Promise<Peer>;
}

export const bearerKey = randomBytes(32).toString("hex");

const { oidc, token } = await startIssuer();

export const subjects = {
  direct: {
    title: "Direct",
    isGateway: false,
    speaks: ({ client, server }) => client === server,
    start: (setting) => setting.launcher.launch(setting.route.server, serverArgs(setting)),
  },
  sdk: {
    title: "SDK gateway",
    prefix: gatewayPrefix,
    carries: (_route, workload) => workload !== "progress",
    isGateway: true,
    speaks: ({ client, server }) => client === "legacy" && server === "legacy",
    start: async (setting) =>
      setting.launcher.launch(setting.route.client, [program("sdk-gateway"), JSON.stringify(await upstream(setting))]),
  },
  relay: {
    title: "Bare relay",
    isGateway: true,
    carries: ({ client }, workload) => client === "http" && workload === "small",
    speaks: ({ client, server }) => client === server,
    start: async (setting) =>
      setting.launcher.launch("http", [program("relay"), JSON.stringify(await upstream(setting))]),
  },
  nginx: {
    title: "nginx",
    isGateway: true,
    missing: nginx.missing,
    carries: ({ client, server }) => client === "http" && server === "http",
    speaks: ({ client, server }) => client === server,
    start: async (setting) => nginx.start(setting, await setting.launcher.launch("http", serverArgs(setting))),
  },
  "mcp-proxy": {
    title: "mcp-proxy",
    isGateway: true,
    missing: mcpProxy.missing,
    carries: ({ client, server }, workload) => client === "http" && server === "stdio" && workload !== "progress",
    speaks: ({ client, server }) => client === "legacy" && server === "legacy",
    start: (setting) => mcpProxy.start(setting, [process.execPath, ...serverArgs(setting)]),
  },
  mcpproxy: native(mcpproxy),
  "mcp-proxy-go": native(mcpProxyGo),
  agentgateway: native(agentgateway),
  manifold: manifold("Manifold", {}),
  redacting: manifold("Manifold, redacting", { policy: { redactResults: ["secrets", { pattern: "EMP-\\d{6}" }] } }),
  marking: manifold("Manifold, marks", { policy: withMarks(policyOf(1)) }),
  embedded: manifold("Manifold, as a library", {}, [program("embedded")]),
  plugin: manifold("Manifold, a plug-in", { plugins: [program("plugin")] }),
  limited: manifold("Manifold, a rate limit", {
    policy: { ...policyOf(1), rateLimits: [{ tools: ["*"], rate: "1000000/s" }] },
  }),
  keyed: manifold("Manifold, audit.hmacKey", { audit: { hmacKey: bearerKey } }),
  disclosing: manifold("Manifold, audit.arguments: redacted", { audit: { arguments: "redacted" } }),
  unguarded: manifold("Manifold, allowOwnFiles", { defaults: { allowOwnFiles: true } }),
  shared: {
    ...manifold("Manifold, shared host", { defaults: { isolation: "shared" } }),
    carries: ({ client, server }) => client === "stdio" && server === "stdio" && process.platform === "linux",
    otherCpuMicros: (folder) => hostCpuMicros(join(folder, "state")),
  },
  oidc: { ...manifold("Manifold, OIDC token", { auth: { oidc } }), token, carries: ({ client }) => client === "http" },
  rules: manifold("Manifold, 1,000 rules", { policy: policyOf(1000) }),
} satisfies Record<string, Subject>;
export type SubjectName = keyof typeof subjects;

function native(gateway: NativeGateway): Subject {
  const { title, prefix, path, binary, servers } = gateway;
  return {
    title,
    prefix,
    path,
    isGateway: true,
    missing: findBinary(gateway) ? undefined : `Put its binary on PATH, as ${binary}.`,
    // Each rewrites the tools that it lists, so its list cannot be checked.
    carries: ({ client, server }, workload) =>
      client === "http" && servers.includes(server) && ["small", "text", "rows"].includes(workload),
    speaks: ({ client, server }) => client === "legacy" && server === "legacy",
    start: async (setting) => startNative(gateway, setting, await upstream(setting), bearerKey),
  };
}

/** The first rule matches the call. Each of the others names five tools that are not called. */
function policyOf(count: number): Json {
  const rules = Array.from({ length: count }, (_, index) => ({
    name: `rule-${index}`,
    effect: "allow",
    tools: (index === 0 ? ["search_*"] : [0, 1, 2, 3, 4].map((at) => toolName(index * 5 + at))).map(
      (name) => `${serverKey}/${name}`,
    ),
    when: `args.limit <= ${100 + index}`,
  }));
  const others = { name: "others", effect: "allow", prompts: [`${serverKey}/*`], resources: [`${serverKey}/*`] };
  return { default: "deny", rules: [...rules, others] };
}

/** The called tool sets a mark, and a rule on it reads `seen`. */
function withMarks(policy: Json): Json {
  const guard = { name: "no-leaks", effect: "confirm", tools: ["*"], when: '"private" in seen && "untrusted" in seen' };
  const marks = { private: [`${serverKey}/*`], untrusted: [`${serverKey}/fetch*`] };
  return { ...policy, marks, rules: [...(policy.rules as Json[]), guard] };
}

/** Manifold with a key, an allowlist, an argument rule, audit and metrics, and any further top-level `settings`. */
function manifold(title: string, settings: Json, wrapper: string[] = []): Subject {
  return {
    title,
    isGateway: true,
    prefix: gatewayPrefix,
    speaks: () => true,
    start: async (setting) => {
      const { route, launcher, main, folder, profile } = setting;
      const file = join(folder, "gateway.yaml");
      const config = {
        servers: { [serverKey]: { ...(await upstream(setting)), allowTools: ["search_*"] } },
        auth: { keys: [{ name: "bench", key: bearerKey }] },
        policy: policyOf(1),
        // The progress workload sends more than the default lets through.
        limits: { notifications: 10_000_000 },
        ...settings,
      };
      writeFileSync(file, JSON.stringify(config, null, 2));
      const flags = profile
        ? ["--cpu-prof", `--cpu-prof-dir=${profile.folder}`, `--cpu-prof-name=${profile.name}`]
        : [];
      return launcher.launch(
        route.client,
        [...flags, ...wrapper, main, route.client === "http" ? "serve" : "stdio", "-c", file],
        {
          MANIFOLD_STATE_DIR: join(folder, "state"),
        },
      );
    },
  };
}

function serverArgs({ workload, eras }: Setting): string[] {
  return [program("server"), workload, eras.server];
}

/** A gateway starts a stdio server itself; an HTTP server is started for it. */
async function upstream(setting: Setting): Promise<Upstream> {
  if (setting.route.server === "stdio") return { command: process.execPath, args: serverArgs(setting) };
  const { port } = await setting.launcher.launch("http", serverArgs(setting));
  return { url: `http://127.0.0.1:${port}/mcp` };
}
