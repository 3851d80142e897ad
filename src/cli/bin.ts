#!/usr/bin/env node
// The `manifold` command. It turns Node's compile cache on before the rest is loaded.
import "./parent.ts";
import { stateDir } from "../state/folder.ts";
import { useCompileCache } from "./compile-cache.ts";

useCompileCache(stateDir());
await import("./main.ts");
