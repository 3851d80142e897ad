import { expect, test, vi } from "vitest";
import { mergeVariables, variableIn } from "../../src/platform/variables.ts";
import { parseConfig } from "../../src/runtime/config.ts";
import { childEnvironment } from "../../src/upstream/connectors/stdio/environment.ts";
import { defer, Sandbox } from "../support/index.ts";

test("names that differ in case are one variable only on Windows", () => {
  const layers = [{ TOKEN: "first" }, { Token: "last" }];
  expect(mergeVariables(layers, "win32")).toEqual({ Token: "last" });
  expect(mergeVariables(layers, "darwin")).toEqual({ TOKEN: "first", Token: "last" });
  expect(variableIn({ Path: "here" }, "PATH", "win32")).toBe("here");
  expect(variableIn({ Path: "here" }, "PATH", "linux")).toBeUndefined();
  expect(variableIn({}, "constructor", "win32")).toBeUndefined();
});

/** The variables that a server is started with on Windows, by their names in capitals. */
function onWindows(config: object, files: Record<string, string>, env: Record<string, string> = {}) {
  const sandbox = new Sandbox();
  for (const [name, text] of Object.entries(files)) sandbox.write(name, text);
  const path = sandbox.write("gateway.yaml", config);
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  try {
    const { launch } = parseConfig(JSON.stringify(config), path, env).servers[0];
    const given = Object.entries(childEnvironment(launch.env));
    return (name: string) => given.filter(([each]) => each.toUpperCase() === name).map(([, value]) => value);
  } finally {
    platform.mockRestore();
  }
}

test("on Windows, env wins over envFile, and that over what is inherited, in any case", () => {
  vi.stubEnv("LANGUAGE", "inherited");
  defer(() => vi.unstubAllEnvs());
  const server = { command: "x", envFile: "a.env", env: { api_key: "env", Path: "env" } };
  const values = onWindows({ servers: { a: server } }, { "a.env": "API_KEY=file\nLanguage=early\nlanguage=late\n" });
  expect(["API_KEY", "PATH", "LANGUAGE"].map(values)).toEqual([["env"], ["env"], ["late"]]);
});

test("on Windows, ${NAME} finds a variable in any case, and the top-level envFile wins", () => {
  const server = { command: "x", env: { ONE: "${PATH}", TWO: "${TOKEN}" } };
  const config = { envFile: "all.env", servers: { a: server } };
  const values = onWindows(config, { "all.env": "token=file" }, { Path: "shell", TOKEN: "shell" });
  expect(["ONE", "TWO"].map(values)).toEqual([["shell"], ["file"]]);
});
