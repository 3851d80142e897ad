import { defaultExclude, defineConfig } from "vitest/config";

/** Written for POSIX throughout: its paths, shell, signals or home folder. Elsewhere, single tests use `posixTest`. */
const POSIX_ONLY = [
  "test/config/{config-warnings,project}.test.ts",
  "test/docs/**",
  "test/features/own-files/**",
  "test/policy/**",
  "test/project/**",
  "test/runtime/shutdown.test.ts",
  "test/setup/**",
];

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: [
      ...defaultExclude,
      "test/system/**",
      "test/interop/**",
      ...(process.platform === "win32" ? POSIX_ONLY : []),
    ],
    globalSetup: "test/support/global-setup.ts",
    setupFiles: ["test/support/bare-environment.ts", "test/support/setup.ts"],
    // Node runs the TypeScript, and each worker loads it once: a test must restore whatever global state it changes.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    isolate: false,
    // Tests wait for about as long as they compute, so two cores keep five workers going.
    maxWorkers: 5,
    // These only end a test that hangs. On a busy machine, one that starts many processes takes a minute.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
  },
});
