import * as z from "zod";
import { withoutPlaceholders } from "../caller-headers.ts";
import { oauthSchema } from "./oauth.ts";
import { duration, flag, namePart, nonEmptyText, text, webUrl } from "./values.ts";

/** The transport writes these itself. */
const TRANSPORT_HEADERS = /^(connection|content-length|transfer-encoding|keep-alive|upgrade|expect|mcp-session-id)$/i;

const patterns = z.array(nonEmptyText).optional();

const envName = z.string().regex(/^[^=\0]+$/, 'is not a variable\'s name. Write "NAME: value".');
const headerName = z
  .string()
  .regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a header\'s name. Write "Name: value".')
  .refine((name) => !TRANSPORT_HEADERS.test(name), "is set by the gateway itself. Remove it.");
const headerValue = z
  .string()
  .trim()
  .refine(
    (value) => /^[\t\x20-\x7e\xa0-\xff]*$/.test(withoutPlaceholders(value)),
    "holds a line break or another character that a header cannot carry.",
  );

const HOST = /^((\*\.)?[\w-]+(\.[\w-]+)+|[a-z][\w-]*|\[[\da-f:.]+\])(:(?<port>[1-9]\d{0,4}))?$/i;
const host = nonEmptyText.refine(
  (value) => HOST.test(value) && Number(HOST.exec(value)?.groups?.port ?? 0) < 65536,
  'is not a host. Write "example.com", "*.example.com" or "localhost:5432", without a scheme or a path.',
);

const sandbox = z.strictObject({
  read: z
    .array(nonEmptyText)
    .default([])
    .describe(
      "Folders and files that the server may read. They must exist. The command, its interpreter, and its script with its package and `node_modules` are readable already. List other code here, such as an editable install or the program behind `sh -c`.",
    ),
  write: z
    .array(nonEmptyText)
    .default([])
    .describe(
      "Folders and files that the server may read and change. A missing one is created as a folder. Directly in such a folder, `.git/hooks` and `.git/config` stay read-only.",
    ),
  network: z
    .array(host)
    .default([])
    .describe(
      "Hosts that the server may reach, such as `example.com`, `*.example.com` or `localhost:5432`. Without a port, all ports are open. The only way out is the proxy in `HTTPS_PROXY` and the like, except on Linux to a listed `localhost:PORT` or `127.0.0.1:PORT`. Unix sockets are blocked, so `docker` cannot run. The server's log names each refused host.",
    ),
});
export const headersSchema = z.record(headerName, headerValue);

const tool = z.strictObject({
  name: namePart
    .min(1, "is empty. Give it a value.")
    .optional()
    .describe("Replaces the tool's name, after the prefix."),
  description: z.string().optional().describe("Replaces the tool's description."),
  timeout: duration.optional().describe("How long a whole call of this tool may take. Default: the server's."),
  stallTimeout: duration.optional().describe("How long it may go without progress. Default: the server's."),
});

export function toolsSchema(extension: z.ZodRawShape): z.ZodType<Record<string, z.output<typeof tool>>> {
  const settings = tool.extend(extension) as unknown as typeof tool;
  return z.record(z.string(), settings).default({}).describe("Settings for single tools, by the server's own names.");
}

export const defaultsSchema = z.strictObject({
  timeout: duration.optional().describe("How long a whole call may take. Default: `1h`."),
  stallTimeout: duration
    .optional()
    .describe("How long a call may go without progress. Each progress notification starts it again. Default: `5m`."),
  startTimeout: duration.optional().describe("How long the server may take to start. Default: `60s`."),
  protocol: z
    .enum(["auto", "legacy", "modern"])
    .optional()
    .describe(
      "The protocol era to speak to the server: `legacy` is 2024-11-05 to 2025-11-25, and `modern` is 2026-07-28. `auto` probes for the newest. A legacy client that declares elicitation, sampling or roots still gets a legacy connection to a server that is local or has sessions, so that tools can ask it in mid-call. Set `legacy` for a 2025-11-25 server that an unknown method breaks. Default: `auto`.",
    ),
  start: z
    .enum(["auto", "eager", "lazy"])
    .optional()
    .describe(
      "When the server starts. `auto` starts it at its first call, or at once if its lists are not cached. `eager` starts it with the gateway. `lazy` waits for a first use, even a list, and stops it when idle even under `stdio`. Default: `auto`.",
    ),
  isolation: z
    .enum(["caller", "session", "shared"])
    .optional()
    .describe(
      "Who shares one process or session of the server: each `caller` has its own, each `session` has, or one is `shared` by all, which under `stdio` means all your windows. Those who share one share its state. Clients that declare different capabilities get different instances even so. If several have calls open, a log message is dropped, and a legacy server's question may be refused. Windows share only a local server, and only if their state folder, Manifold release, launch settings, inherited variables and roots agree. Default: `caller`.",
    ),
  denyTools: patterns.describe(
    "Patterns of the tools to withhold, by the server's own names. It wins over `allowTools`. `_` also matches a dot, as clients show it.",
  ),
});

export const serverSchema = z.strictObject({
  command: nonEmptyText
    .optional()
    .describe(
      "The program of a local server, run without a shell. A bare name is looked up on `PATH`, and `./run` starts from `cwd`.",
    ),
  args: z
    .array(text)
    .optional()
    .describe("The program's arguments, as typed: `1.10` stays `1.10`, and `~` stays `~`, so write `${userHome}`."),
  cwd: nonEmptyText.optional().describe("The program's working folder. Default: the config file's folder."),
  env: z
    .record(envName, text)
    .optional()
    .describe(
      "Environment variables for the program, as typed. Of the gateway's own it inherits only a few, such as `PATH`, `HOME`, the locale, proxies and CAs.",
    ),
  envFile: nonEmptyText
    .optional()
    .describe(
      "A file of `NAME=value` lines for the program. Entries in `env` win. It does not supply `${NAME}` in the config.",
    ),
  sandbox: sandbox
    .optional()
    .describe(
      "Confines a local server to the system's files, its own program, a private `TMPDIR`, its instance folder and what is listed here. `{}` gives it no folders and no hosts. Paths start from the config's folder, and may use `~` and variables. The gateway's own files stay hidden even in a listed folder; on Linux, replacing one there restarts the server.\n\nFor `npx` and `uvx`, the package is fetched first, in a sandbox that reaches only the registry and `packages/` in the state folder. The registry comes from the command's options, `env`, `.npmrc` or `uv.toml`, and only the fetch gets its login. A login for npmjs.org is not passed on. The first fetch counts against `startTimeout`, and updates are looked for at most daily. `uvx` needs Python installed. A package that downloads from elsewhere as it installs fails: install it yourself, and name its program.",
    ),
  url: webUrl
    .optional()
    .describe(
      "The `http://` or `https://` address of a remote server. A `user:password@` in it is sent as Basic authentication, unless `headers` has `Authorization`.",
    ),
  openapi: nonEmptyText
    .optional()
    .describe(
      "The file or URL of an OpenAPI 3.0, 3.1 or Swagger 2 document, in JSON or YAML. Each operation becomes a " +
        "tool. `url` replaces the document's servers, and defaults to the first. A remote document needs `url` if " +
        "it names another origin than its own, or with `oauth`. A local one is reloaded like the config; a remote " +
        "one is read again when tools are listed five minutes or more later. The API's cookies are not kept.",
    ),
  headers: headersSchema
    .optional()
    .describe(
      "HTTP headers sent to a remote server. Those that the transport writes, such as `Content-Length`, are refused. A value may name the caller, as in `${caller.email}`.",
    ),
  oauth: oauthSchema
    .optional()
    .describe(
      "How the gateway gets OAuth tokens for a remote server. A login needs none of these settings, except to " +
        "an `openapi` server. They cannot be combined with an `Authorization` header. Servers that agree in " +
        "`url`, `issuer` and `clientId` share a login.",
    ),
  type: z
    .enum(["auto", "stdio", "http", "sse"])
    .default("auto")
    .describe("The transport: `http` is Streamable HTTP, `sse` is the older HTTP+SSE, and `stdio` is a local server."),
  description: z.string().optional().describe("Tells the model what the server is for."),
  prefix: namePart
    .optional()
    .describe(
      "Goes before tool and prompt names. `\"\"` keeps the server's own names. Set it if the key is not in Latin letters. Default: the server's key.",
    ),
  allowTools: patterns.describe(
    "Patterns of the only tools to offer, by the server's own names. `[]` allows none. Default: all.",
  ),
  readOnly: flag
    .default(false)
    .describe(
      "Offers only the tools that the server annotates with `readOnlyHint: true`. With `openapi`, those are the `GET`, `HEAD` and `OPTIONS` operations.",
    ),
  allowResources: patterns.describe(
    "Patterns of the only resources to offer, by URI. `[]` allows none. They match strictly: only the scheme's case and needless escapes may differ, and only `*` is a wildcard. With this list or `denyResources`, a URI with a `..` segment or over 8,192 characters is refused. Default: all.",
  ),
  denyResources: patterns.describe(
    "Patterns of the resources to withhold, by URI. It wins over `allowResources`, and matches every spelling that a server might take for the same URI: in any case, escaped or not, with or without a query. A template such as `docs://people/{id}` denies all its expansions.",
  ),
  allowPrompts: patterns.describe(
    "Patterns of the only prompts to offer, by the server's own names. `[]` allows none. Default: all.",
  ),
  denyPrompts: patterns.describe("Patterns of the prompts to withhold. It wins over `allowPrompts`."),
  tools: toolsSchema({}),
  ...defaultsSchema.shape,
  projects: z
    .array(nonEmptyText)
    .optional()
    .describe(
      "Offers the server only to windows whose project lies in one of these folders. Absent: all. Of several " +
        "servers with one `prefix`, the one with the nearest folder hides the others. The project is the client's " +
        "first root, or else the folder that it started the gateway in, with links resolved. There is none in " +
        "`/`, your home folder or above, the gateway's own folders, or under `serve`. When it changes, servers " +
        "that use `${project}` restart.",
    ),
  roots: z
    .union([z.enum(["none", "client"]), z.array(nonEmptyText)], "must be none, client or a list of folders.")
    .default("none")
    .describe(
      "The folders that the server is told it may use: `none`, the `client`'s, or a list of paths. With " +
        "`client`, they are those that the client has open, and calls wait briefly for the server to take them " +
        "up, at its start and after each change.",
    ),
  required: flag
    .default(false)
    .describe(
      "Whether `/readyz` waits for this server. One that only linked accounts can use is ready unless it fails for everyone. If a variable or file that it needs is missing, the whole config is refused.",
    ),
  disabled: flag.default(false).describe("Leaves the server out. Its variables and files need not exist."),
});

export type ServerDefaults = z.output<typeof defaultsSchema>;
export type ServerEntry = z.output<typeof serverSchema>;
