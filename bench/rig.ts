import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bundle } from "../scripts/build.ts";
import { bundlePrograms, Launcher, type Peer, program } from "./launch.ts";
import type { Era, Json, Transport } from "./protocol.ts";
import { bearerKey } from "./subjects.ts";

const auth = { keys: [{ name: "bench", key: bearerKey }], admins: ["key:bench"] };

/** A config entry for bench/programs/obliging-server.ts. */
export function obliging(era: Era, ...journal: string[]): Json {
  return { command: process.execPath, args: [program("obliging-server"), era, ...journal] };
}

/** The `servers` of a config: copies of one entry, named s0, s1 and so on. */
export function named(count: number, entry: Json): Record<string, Json> {
  return Object.fromEntries(Array.from({ length: count }, (_, index) => [`s${index}`, entry]));
}

/** Manifold, freshly built from the source, with its config and state in a temporary folder. */
export class Rig {
  readonly folder = mkdtempSync(join(tmpdir(), "manifold-rig-"));
  readonly state = join(this.folder, "state");
  readonly file = join(this.folder, "gateway.yaml");
  readonly main = join(this.folder, "dist/manifold.js");
  readonly launcher = new Launcher();

  /** Leaves no process and no file behind, however `use` ends. */
  static async run<T>(use: (rig: Rig) => Promise<T>): Promise<T> {
    const rig = new Rig();
    try {
      await Promise.all([bundlePrograms(), bundle(join(rig.folder, "dist"))]);
      writeFileSync(join(rig.folder, "package.json"), '{"type":"module"}');
      return await use(rig);
    } catch (error) {
      console.error(rig.launcher.logs);
      throw error;
    } finally {
      await rig.launcher.stopAll();
      rmSync(rig.folder, { recursive: true, force: true });
    }
  }

  configure(settings: Json, how: "in place" | "by rename" = "in place"): void {
    const target = how === "in place" ? this.file : `${this.file}.new`;
    writeFileSync(target, JSON.stringify({ auth, ...settings }));
    if (target !== this.file) renameSync(target, this.file);
  }

  start(transport: Transport, settings: Json, nodeOptions: string[] = []): Promise<Peer> {
    this.configure(settings);
    const command = [this.main, transport === "http" ? "serve" : "stdio", "-c", this.file];
    return this.launcher.launch(transport, ["--expose-gc", ...nodeOptions, ...command], {
      MANIFOLD_STATE_DIR: this.state,
    });
  }
}
