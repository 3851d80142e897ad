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
  read: z.array(nonEmptyText).default([]).describe("Folders and files that the server may read."),
  write: z.array(nonEmptyText).default([]).describe("Folders and files that the server may read and change."),
  network: z.array(host).default([]).describe("Hosts that the server may reach, each with an optional port."),
});
export const headersSchema = z.record(headerName, headerValue);

const bounds = {
  timeout: duration.optional().describe("How long a whole call may take."),
  stallTimeout: duration.optional().describe("How long a call may go without progress."),
};

const tool = z.strictObject({
  name: namePart
    .min(1, "is empty. Give it a value.")
    .optional()
    .describe("Replaces the tool's name, after the prefix."),
  description: z.string().optional().describe("Replaces the tool's description."),
  ...bounds,
});

export function toolsSchema(extension: z.ZodRawShape): z.ZodType<Record<string, z.output<typeof tool>>> {
  const settings = tool.extend(extension) as unknown as typeof tool;
  return z.record(z.string(), settings).default({}).describe("Settings for single tools, by the server's own names.");
}

export const defaultsSchema = z.strictObject({
  ...bounds,
  startTimeout: duration.optional().describe("How long the server may take to start."),
  protocol: z.enum(["auto", "legacy", "modern"]).optional().describe("The protocol era to speak to the server."),
  start: z
    .enum(["auto", "eager", "lazy"])
    .optional()
    .describe("Whether the server starts at first use or with the gateway."),
  isolation: z.enum(["caller", "session", "shared"]).optional().describe("Who shares one instance of the server."),
  denyTools: patterns.describe("Tools to withhold, by the server's own names. Wins over allowTools."),
});

export const serverSchema = z.strictObject({
  command: nonEmptyText.optional().describe("The program to run, without a shell."),
  args: z.array(text).optional().describe("The program's arguments."),
  cwd: nonEmptyText.optional().describe("The program's working folder. Default: the config file's folder."),
  env: z.record(envName, text).optional().describe("Environment variables for the program."),
  envFile: nonEmptyText.optional().describe("A file of NAME=value lines for the program. Entries in env win."),
  sandbox: sandbox.optional().describe("Confines the program to the system, its own files and what is listed here."),
  url: webUrl.optional().describe("The address of a remote server."),
  openapi: nonEmptyText.optional().describe("The file or URL of an OpenAPI document. Each operation becomes a tool."),
  headers: headersSchema.optional().describe("HTTP headers sent to a remote server."),
  oauth: oauthSchema.optional().describe("How the gateway gets OAuth tokens for a remote server."),
  type: z.enum(["auto", "stdio", "http", "sse"]).default("auto").describe("Pins the transport."),
  description: z.string().optional().describe("Tells the model what the server is for."),
  prefix: namePart.optional().describe('Goes before tool and prompt names. Default: the key; "" for none.'),
  allowTools: patterns.describe("The only tools to offer, by the server's own names. Absent: all."),
  readOnly: flag.default(false).describe("Offers only the tools that the server annotates with readOnlyHint."),
  allowResources: patterns.describe("The only resources to offer, by URI. Absent: all."),
  denyResources: patterns.describe("Resources to withhold, by URI. Wins over allowResources."),
  allowPrompts: patterns.describe("The only prompts to offer, by the server's own names. Absent: all."),
  denyPrompts: patterns.describe("Prompts to withhold. Wins over allowPrompts."),
  tools: toolsSchema({}),
  ...defaultsSchema.shape,
  projects: z
    .array(nonEmptyText)
    .optional()
    .describe("Offers the server only to windows whose project lies in one of these folders. Absent: all."),
  roots: z
    .union([z.enum(["none", "client"]), z.array(nonEmptyText)], "must be none, client or a list of folders.")
    .default("none")
    .describe("The folders that the server is told it may use."),
  required: flag.default(false).describe("Whether /readyz waits for this server."),
  disabled: flag.default(false).describe("Leaves the server out."),
});

export type ServerDefaults = z.output<typeof defaultsSchema>;
export type ServerEntry = z.output<typeof serverSchema>;
