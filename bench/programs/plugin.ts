import type { Plugin } from "../../src/api.ts";

export default {
  name: "bench",
  beforeCall: ({ args }) => (args.query === "drop" ? { deny: "No." } : undefined),
} satisfies Plugin;
