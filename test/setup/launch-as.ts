import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { handshakeOf } from "../../src/setup/clients/handshakes.ts";

interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

/** Starts an entry with a client's era and capabilities, lists all that a launch lists, and returns the tools' names. */
export async function launchAs(name: string, launch: Launch) {
  const { era, declared } = handshakeOf(name);
  const versionNegotiation = era === "modern" ? { mode: { pin: "2026-07-28" } } : undefined;
  const client = new Client({ name, version: "1" }, { capabilities: { ...declared }, versionNegotiation });
  if (declared.roots)
    client.setRequestHandler("roots/list", () => ({ roots: [{ uri: pathToFileURL(launch.cwd).href }] }));
  await client.connect(new StdioClientTransport({ ...launch, stderr: "ignore" }));
  try {
    await Promise.all([client.listPrompts(), client.listResources(), client.listResourceTemplates()]);
    return (await client.listTools()).tools.map((tool) => tool.name);
  } finally {
    await client.close();
  }
}
