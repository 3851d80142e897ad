import { expect } from "vitest";
import { posixTest } from "../support/posix.ts";
import { serveJson } from "../support/protected-server.ts";
import { follow } from "./follow.ts";

posixTest("the HTTP API guide reads an invoice with the token, and offers no way to delete it", async () => {
  const requests: string[] = [];
  const api = await serveJson(({ method, url, headers }) => {
    requests.push(`${method} ${url} ${headers.authorization}`);
    return [200, { id: "42", total: 120 }];
  });
  const sandbox = await follow("docs/guides/http-api.md", { replace: { "https://billing.example.com": api } });
  expect((await sandbox.run("call", "billing__deleteInvoice", '{"id":"42"}')).status).toBe(1);
  const probes = requests.filter((request) => request === "HEAD /v2 undefined");
  expect(requests.filter((request) => !probes.includes(request))).toEqual(["GET /v2/invoices/42 Bearer your-token"]);
});
