// What the gateway tells a sandbox's launcher.
import type { SandboxConfig } from "../config/types.ts";

/** Holds the `SandboxSpec`. Arguments would show the server's secrets to every user of the machine. */
export const SPEC_VARIABLE = "MANIFOLD_SANDBOX";
/** The launcher's exit code if it could not set the sandbox up: EX_CONFIG. */
export const SETUP_FAILED = 78;

export interface Command {
  command: string;
  args: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
}

export interface SandboxSpec extends Command, SandboxConfig {
  /** The gateway's config files, and its config folder. A folder inside that one may still be given. */
  hidden: string[];
  /** The state and audit folders, of which nothing may be given. */
  sealed: string[];
  /** This server's own folder for what `npx` or `uvx` fetches. */
  packageDir: string;
}

/** One command, and what it may use beside the system. */
export interface Confined extends Command, Pick<SandboxSpec, "read" | "write" | "network" | "hidden" | "sealed"> {
  /** Read-only paths that were found, not given. Those that are missing or sealed are left out. */
  program: string[];
  /** Folders that the gateway keeps for this server, inside the state folder. */
  own: { read: string[]; write: string[] };
}
