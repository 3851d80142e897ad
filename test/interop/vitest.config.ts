// The tests against other people's servers and clients, which they install on demand.
import { defineConfig } from "vitest/config";
import system from "../system/vitest.config.ts";

export default defineConfig({
  test: {
    ...system.test,
    include: ["test/interop/**/*.test.ts"],
    // A hook may have to install its program first.
    hookTimeout: 600_000,
  },
});
