import { join } from "node:path";
import { describe } from "vitest";
import { tool } from "./compare.ts";
import { installPython, type Release } from "./install.ts";
import { testFixture } from "./sdk-suite.ts";

const python = (release: Release, script: string) => ({
  release,
  install: async () => [await installPython(release), join(import.meta.dirname, "python", script)],
  more: [tool("squares", { count: 4 }, "9")],
});

describe("the old Python SDK", () => {
  testFixture({ ...python("old", "sdk_old.py"), asks: { legacy: [], modern: [] } });
});

describe("the latest Python SDK", () => {
  testFixture({ ...python("latest", "sdk_latest.py"), asks: { legacy: ["ask"], modern: ["ask"] } });
});

describe("FastMCP", () => {
  testFixture({ ...python("latest", "fastmcp_latest.py"), asks: { legacy: [], modern: ["ask"] } });
});
