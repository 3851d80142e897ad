import { defaultExclude, defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [...defaultExclude, "test/system/**", "test/interop/**"],
    globalSetup: "test/support/global-setup.ts",
    setupFiles: ["test/support/bare-environment.ts", "test/support/setup.ts"],
    // Node runs the TypeScript, and each worker loads it once: a test must restore whatever global state it changes.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    isolate: false,
    // Tests wait for about as long as they compute, so two cores keep five workers going.
    maxWorkers: 5,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
  },
});
