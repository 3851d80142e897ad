import { describe } from "vitest";
import { installGo } from "./install.ts";
import { testFixture } from "./sdk-suite.ts";

describe.each(["old", "latest"] as const)("the %s Go SDK", (release) => {
  testFixture({
    release,
    install: async () => [await installGo(release)],
    asks: release === "old" ? { legacy: ["ask_midway"], modern: [] } : { legacy: ["ask"], modern: ["ask"] },
  });
});
