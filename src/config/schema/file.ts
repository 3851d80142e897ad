import { isIP } from "node:net";
import * as z from "zod";
import { auditSchema } from "./audit.ts";
import { authSchema } from "./auth.ts";
import { clusterSchema } from "./cluster.ts";
import type { Shapes } from "./extensions.ts";
import { limitsSchema } from "./limits.ts";
import { policySchema } from "./policy.ts";
import { profileName, profileSchema } from "./profiles.ts";
import { defaultsSchema, type ServerDefaults, type ServerEntry, serverSchema, toolsSchema } from "./server.ts";
import { integer, namePart, nonEmptyText, webUrl } from "./values.ts";

export const namesSchema = z.strictObject({
  separator: namePart
    .regex(/^.{1,4}$/, "must be 1 to 4 characters long.")
    .default("__")
    .describe("Goes between a prefix and a name. 1 to 4 letters, digits, `_` or `-`."),
  maxLength: integer(16, 128)
    .default(46)
    .describe("The longest name. The default leaves room for the prefix that a client adds."),
});

const host = z
  .string()
  .refine((name) => isIP(name) || /^[\w.-]+$/.test(name), "must be a host name or an IP address, without a port.");

const origin = webUrl
  .refine((url) => {
    const { href, origin } = new URL(url);
    return href === `${origin}/` && !url.includes("*");
  }, "must be one origin, such as https://app.example.com, with no path or wildcard.")
  .transform((url) => new URL(url).origin);

const addresses = z
  .union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()], "must be an IP address, or a range such as 10.0.0.0/8.")
  .refine((range) => !range.endsWith("/0"), "would let anyone choose their address. Name the proxies.");

const tls = z.strictObject({
  cert: nonEmptyText.describe("The PEM file of the certificate, followed by its chain."),
  key: nonEmptyText.describe("The PEM file of the private key."),
});

const http = z.strictObject({
  host: host.default("127.0.0.1").describe("The address to listen on."),
  port: integer(0, 65_535).default(8931).describe("The port to listen on. `0` takes a free one."),
  publicUrl: webUrl
    .optional()
    .describe(
      "The URL at which clients reach the gateway, when it is behind a proxy or hosts the sign-in. A request for any other host name with dots gets 403, unless that is the machine's own. It may have a path prefix, which the proxy must strip. A proxy should close idle connections within 620 seconds, as the gateway does.",
    ),
  allowedOrigins: z
    .array(origin)
    .default([])
    .describe("The web origins whose pages may call the gateway, such as `https://app.example.com`."),
  tls: tls
    .optional()
    .describe(
      "Serve HTTPS with this certificate. Both files are watched, and new connections get a renewed certificate once its key is there too. Turning TLS on or off takes a restart.",
    ),
  trustProxy: z
    .array(addresses)
    .default([])
    .describe(
      "The addresses or ranges of the proxies whose `X-Forwarded-For` header is believed. It affects only the address in audit records, and a change takes a restart.",
    ),
});

const core = z.strictObject({
  envFile: nonEmptyText
    .optional()
    .describe(
      "A file of `NAME=value` lines that supply `${NAME}` anywhere in this config. They win over the environment, and a server gets only those that its own settings name.",
    ),
  names: namesSchema
    .prefault({})
    .describe(
      "How tools and prompts are named: `prefix__name`, in letters, digits, `_` and `-`. A name gets a stable hash if it is too long, or collides with another, also after ignoring case and the difference between `-` and `_`. It depends only on the config and its own server's list, never on which servers are up. When servers without a prefix offer one name, the first in the file gets it.\n\nResource URIs stay as they are. When two servers claim one, both are listed in a server-qualified form (`ui://` stays `ui://`), and the bare URI gets an error that names them. A link in a result brings that error too, unless it is a web address, but changes no list. A server that is down keeps its claims.",
    ),
  http: http.prefault({}).describe("Where `manifold serve` listens."),
  auth: authSchema
    .prefault({})
    .describe(
      "Who may connect over HTTP. Each request carries a bearer token, which names its caller: `key:NAME` for one of `keys`, or `user:SUB` with `oidc`. The two can be used together. With neither, `serve` generates tokens for `key:client` and `key:admin`. `auth: none` asks for nothing, and is allowed only on loopback. There, and over stdio, the caller is `local`. `/healthz`, `/readyz`, `/oauth/`, the OAuth metadata and the Server Card need no token.",
    ),
  audit: auditSchema
    .prefault({})
    .describe(
      "The audit log. Each call is recorded before it is forwarded, and again when it ends. While the log cannot be written, calls are refused and `/readyz` answers 503. Writing is retried each second, and a `gap` record then counts what was refused or lost. If the current file is deleted, it is put back. Records are not forced to disk: they survive a crash of the gateway, but a power failure can lose the latest.",
    ),
  cluster: clusterSchema
    .optional()
    .describe(
      "Makes `manifold serve` one of several replicas. It needs `auth.keys` or `auth.oidc`. Each caller is owned by the replica that its first request reaches, so a key that many clients share keeps one replica busy. A modern client's call to a remote modern server needs no owner, unless a feature must remember it. `limits` and `isolation: shared` apply to each replica separately.\n\nWhile configs differ, `manifold status` says so, and a forwarded call must pass the restrictions of both replicas. One that cannot be judged by both, as under a new `approve` rule or plug-in, is refused until they agree.\n\nA stopping replica forwards requests for 2.5 seconds, and waits for answers to parked calls until 2.5 seconds before `limits.drain` ends. A legacy client's open question is lost. A replica that alone cannot reach Redis or write its audit log becomes unready, and its callers move.",
    ),
});

/** The top level as the core reads it. The features' settings are there too. */
export interface FileSettings extends z.output<typeof core> {
  defaults: ServerDefaults;
  profiles: Record<string, z.output<typeof profileSchema>>;
  policy: z.output<typeof policySchema>;
  limits: z.output<typeof limitsSchema>;
}

export interface Schemas {
  file: z.ZodObject;
  server: z.ZodType<ServerEntry>;
}

/** The schemas of the whole file and of one server, with the features' settings in their places. */
export function schemasWith(shapes: Shapes): Schemas {
  const tools = toolsSchema(shapes.tool);
  const server = serverSchema.extend({ ...shapes.server, tools });
  const servers = z.record(z.string(), server).optional();
  const file = z.strictObject({
    servers: servers.describe(
      "The MCP servers behind the gateway, by name. A local server has a `command`, and a remote one a `url`.\n\nThese values count as secrets, and stay out of logs if they have 6 characters or more: those in `env`, `envFile` and `headers`, a URL's password and query values, and whatever a variable puts into `args` or `url`.\n\nA lost server is retried at once, and then after 250 ms, doubling up to 30 s. Its subscriptions are renewed, and no call is repeated. Lists are cached on disk, but only as they were before the server's first call, and `serve` caches only tools and prompts. An `outputSchema` that does not compile is left out, and its tool stays.",
    ),
    mcpServers: servers.describe(
      "Servers as a client's own config file lists them. They take every setting of `servers`, and the clients' own keys too.",
    ),
    defaults: defaultsSchema
      .extend(shapes.server)
      .default({})
      .describe("Settings for every server that does not set its own. The two `denyTools` lists add up."),
    ...core.shape,
    profiles: z
      .record(profileName, profileSchema.extend(shapes.profile))
      .default({})
      .describe(
        "Named views, served at `/mcp/NAME` and by `stdio --profile`. A list that a profile leaves out takes all " +
          "that the servers named in its other lists have; with no list, it takes everything. What it omits is not " +
          "listed, found or callable there, and an omitted server's instructions are not given. A profile is not " +
          "access control, since the same caller can use `/mcp`, and it never widens policy. A caller has the same " +
          "server instances in every profile. A profile that a reload removes is a 404 over HTTP, and offers " +
          "nothing under `stdio`.",
      ),
    policy: policySchema
      .extend(shapes.policy)
      .prefault({})
      .describe(
        "Who may call what, with which arguments. A server's allow and deny lists come first, and no rule lifts them. Then the strongest matching rule decides, or else `default`. Whatever no arguments could let a caller use is hidden: it is not listed, and asking for it gets the error for an unknown name.\n\nRules hold on every transport, in batches and in each round of a call. Completions and task polls need only that their target is not hidden. A server's instructions, log messages and outages are kept from a caller who is denied `SERVER/*` or, under `default: deny`, is allowed nothing of it.",
      ),
    limits: limitsSchema
      .extend(shapes.limits)
      .prefault({})
      .describe(
        "Bounds on sizes, counts and waits. A request past a limit is refused at once, with a message that names the setting.",
      ),
    ...shapes.file,
  });
  return { file, server: server as unknown as Schemas["server"] };
}
