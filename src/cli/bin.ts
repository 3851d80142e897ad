#!/usr/bin/env node
// The `manifold` command. It turns Node's compile cache on before the rest is loaded.
import "./parent.ts";
import { existsSync } from "node:fs";
import { enableCompileCache } from "node:module";
import { join } from "node:path";
import { stateDir } from "../state/folder.ts";

// Node's default is the temporary folder, where another user could leave code. A mere `--help` makes no state folder.
if (existsSync(stateDir())) enableCompileCache(join(stateDir(), "compiled"));
await import("./main.ts");
