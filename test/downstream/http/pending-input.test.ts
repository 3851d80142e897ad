import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { ann, auth, bob } from "../../support/callers.ts";
import { bearer, defer, type HttpGateway, initializeRequest, post, serve } from "../../support/index.ts";

const MIB = 1024 * 1024;
const bodyOf = (size: number) => JSON.stringify(initializeRequest()).padEnd(size);
const start = () => serve({ servers: {}, auth, limits: { pendingInput: "4MiB" } });

/** Resolves once the gateway has the headers. The body follows at `finish`. */
async function upload({ url }: HttpGateway, key: string, size: number, chunked = false) {
  const length = chunked ? {} : { "content-length": size };
  const headers = { "content-type": "application/json", expect: "100-continue", ...length, ...bearer(key) };
  const sent = request(url, { method: "POST", agent: false, headers }).on("error", () => {});
  defer(() => sent.destroy());
  const answer = new Promise<string>((resolve) =>
    sent.on("response", async (response) => resolve(`${response.statusCode} ${await text(response)}`)),
  );
  await once(sent, "continue");
  // The gateway takes up a request at the end of the turn in which it came.
  await post(url, bodyOf(0), bearer(key));
  const finish = () => {
    sent.end(bodyOf(size));
    return answer;
  };
  return { sent, answer, finish };
}

test("bodies past limits.pendingInput are refused unread, and one caller cannot take it all", async () => {
  const gateway = await start();
  const held = [await upload(gateway, ann, 3 * MIB)];
  expect(await (await upload(gateway, ann, MIB)).answer).toMatch(/^503 .*caller's share of limits.pendingInput/);
  held.push(await upload(gateway, bob, MIB));
  expect(await (await upload(gateway, bob, MIB)).answer).toMatch(/^503 .*: limits.pendingInput \(4194304 bytes\)/);
  expect((await post(gateway.url, bodyOf(1000), bearer(ann))).status).toBe(200);
  for (const { finish } of held) expect(await finish()).toMatch(/^200/);
  expect(await (await upload(gateway, ann, 3 * MIB)).finish()).toMatch(/^200/);
});

test("a body without a length is counted as it arrives, and a client that hangs up frees its part", async () => {
  const gateway = await start();
  const { sent } = await upload(gateway, ann, 3 * MIB);
  const chunked = await upload(gateway, ann, 0, true);
  chunked.sent.write(bodyOf(100_000));
  expect(await chunked.answer).toMatch(/^503 .*limits.pendingInput/);
  sent.destroy();
  expect(await (await upload(gateway, ann, MIB, true)).finish()).toMatch(/^200/);
});

test("a body that is alone needs only to fit limits.requestSize", async () => {
  expect(await (await upload(await start(), ann, 5 * MIB)).finish()).toMatch(/^200/);
});
