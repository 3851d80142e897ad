// The `openapi` connector against a real service, with the document that it makes of itself.
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { Child, call, callText, stdio, temporaryFolder } from "../../support/index.ts";
import { installPython, pythonEnvironment } from "./install.ts";

describe("a FastAPI application", () => {
  let openapi: string;
  beforeAll(async () => {
    const home = temporaryFolder();
    const args = [join(import.meta.dirname, "python/fastapi_app.py")];
    const child = new Child({ command: await installPython("latest"), args, env: pythonEnvironment(home), cwd: home });
    openapi = `${await child.until(() => /running on (http:\S+)\s/.exec(child.stderr)?.[1])}/openapi.json`;
  });

  test("understands each kind of call, with only its document's address and a token", async () => {
    const client = await stdio({ servers: { api: { openapi, headers: { Authorization: "Bearer t" } } } }).connect();
    const id = (JSON as unknown as { rawJSON(text: string): object }).rawJSON("9007199254740993");
    expect(await callText(client, "api__put_pet", { id, kind: "dog", color: "red", tags: ["a b", "+"] })).toBe(
      '[9007199254740993,{"kind":"dog","color":"red"},["a b","+"]]',
    );
    expect(await callText(client, "api__form", { name: "é &", sizes: [1, 2] })).toBe('["é &",[1,2]]');
    const files = ["/wA=", "data:text/csv;name=é.csv;base64,YQ=="];
    expect(JSON.parse(await callText(client, "api__upload", { files, note: "n" }))).toEqual([
      "n",
      ["files", "application/octet-stream", "ff00"],
      ["é.csv", "text/csv", "61"],
    ]);
    expect((await call(client, "api__picture")).content).toEqual([
      { type: "image", mimeType: "image/png", data: "/wA=" },
    ]);
    expect(await callText(client, "api__token")).toBe('"t"');
    expect(await call(client, "api__put_pet", { id: 1, kind: "dog", color: "green" })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/^HTTP 422.*'red' or 'blue'/s) }],
    });
  });
});
