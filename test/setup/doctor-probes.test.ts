import { expect, test } from "vitest";
import { Sandbox } from "../support/index.ts";
import { freePort } from "../support/ports.ts";
import { serveJson } from "../support/protected-server.ts";

const closedAddress = async () => `http://127.0.0.1:${await freePort()}`;

function apiAt(url: string, more = {}) {
  const sandbox = new Sandbox({ servers: { api: { openapi: "./api.json", url, ...more } } });
  sandbox.write("api.json", { openapi: "3.1.0", paths: { "/": { get: {}, delete: {} } } });
  return sandbox;
}

async function expectError(sandbox: Sandbox, text: string) {
  const { status, stdout } = await sandbox.run("doctor");
  expect([status, stdout]).toEqual([1, expect.stringContaining(text)]);
}

test.each([200, 401, 404, 501])("an API that answers %i is up, after one HEAD without credentials", async (status) => {
  const requests: string[] = [];
  const origin = await serveJson(({ method, url, headers }) => {
    requests.push(`${method} ${url} ${headers.authorization}`);
    return [status];
  });
  const sandbox = apiAt(`${origin}/v2?key=k`, { headers: { Authorization: "Bearer t" } });
  expect((await sandbox.run("doctor")).status).toBe(0);
  expect(requests).toEqual(["HEAD /v2 undefined"]);
});

test("an API that cannot be reached fails doctor, and can still be listed and locked", async () => {
  const sandbox = apiAt(await closedAddress());
  await expectError(sandbox, 'Server "api" cannot be reached');
  expect((await sandbox.run("lock")).status).toBe(0);
  expect((await sandbox.run("tools")).stdout).toContain("api__delete");
});

test("an API that is down behind its proxy, or silent, fails doctor", async () => {
  await expectError(apiAt(await serveJson(() => [502])), "HTTP 502");
  await expectError(apiAt(await serveJson(() => new Promise(() => {})), { startTimeout: "1s" }), "did not answer");
});

const searching = (search: object) => new Sandbox({ servers: {}, search: { model: "owner/model", ...search } });

test("doctor tries the embeddings endpoint, with its headers", async () => {
  const url = await serveJson(({ headers }) => (headers.key ? [200, { data: [{ embedding: [1] }] }] : [401]));
  expect((await searching({ url, headers: { key: "k" } }).run("doctor")).status).toBe(0);
  await expectError(searching({ url }), "HTTP 401");
  await expectError(searching({ url: await closedAddress() }), "search.url cannot be used");
});

test("doctor says that a local model's library is missing", async () => {
  await expectError(searching({}), "npm install @huggingface/transformers");
});
