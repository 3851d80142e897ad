// Runs the command that the arguments name.
import "./parent.ts";
import "./tree.ts";
import { run } from "./program.ts";

// A plug-in may log, and stdout carries MCP, audit records or JSON.
console.log = console.info = console.debug = console.error;
await run();
