import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { Child, type HttpGateway, http, type RawClient, scripted, serve } from "../support/index.ts";

const deployed = (name: string) => fileURLToPath(new URL(`../../deploy/${name}`, import.meta.url));
const RULES = deployed("prometheus/alerts.yml");
const RULE_TESTS = deployed("prometheus/alerts.test.yml");
const rules: { alert: string; expr: string }[] = parse(readFileSync(RULES, "utf8")).groups[0].rules;
const dashboard: {
  panels: { title: string; targets: { expr: string }[] }[];
  templating: { list: { query: string }[] };
} = JSON.parse(readFileSync(deployed("grafana/manifold.json"), "utf8"));

const SCRAPER = "scraper-key-4f9c2b7e81d6a3059e7b1c44";
const CLIENT = "client-key-7d1e5a90c3f8b2647a0d9e13";

function promtool(args: string[], input?: string) {
  const { status, stdout, stderr, error } = spawnSync("promtool", args, { input, encoding: "utf8" });
  expect(status, error?.message ?? stdout + stderr).toBe(0);
}

test("promtool accepts the rules, and each has a unit test that passes", () => {
  promtool(["check", "rules", RULES]);
  promtool(["test", "rules", RULE_TESTS]);
  for (const { alert } of rules) expect(readFileSync(RULE_TESTS, "utf8")).toContain(`alertname: ${alert}\n`);
});

describe("a Prometheus that scrapes with a scraper's key", () => {
  let gateway: HttpGateway;
  let client: RawClient;
  let address: string;

  async function api(path: string, parameters: Record<string, string>) {
    const { status, body } = await http(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`);
    expect(status, body).toBe(200);
    return JSON.parse(body).data;
  }
  const values = async (query: string): Promise<number[]> =>
    (await api("query", { query })).result.map(({ value }: { value: string[] }) => Number(value[1]));
  const call = (tool: string) => client.request("tools/call", { name: `files__${tool}` });

  beforeAll(async () => {
    const tools = ["read", { name: "declines", does: { toolError: "No." } }, { name: "dies", does: { exit: 1 } }];
    const keys = [
      { name: "prometheus", key: SCRAPER },
      { name: "client", key: CLIENT },
    ];
    gateway = await serve({
      servers: { files: scripted({ tools }).entry },
      auth: { keys, scrapers: ["key:prometheus"] },
    });
    client = await gateway.raw({ key: CLIENT });
    const { sandbox } = gateway;
    const job = {
      job_name: "manifold",
      authorization: { credentials_file: sandbox.write("key", SCRAPER) },
      static_configs: [{ targets: [new URL(gateway.url).host] }],
    };
    const config = { global: { scrape_interval: "1s" }, rule_files: [RULES], scrape_configs: [job] };
    const args = [
      `--config.file=${sandbox.write("prometheus.yml", config)}`,
      `--storage.tsdb.path=${join(sandbox.dir, "tsdb")}`,
      "--web.listen-address=127.0.0.1:0",
    ];
    const prometheus = new Child({ command: "prometheus", args });
    await prometheus.until(() => /ready to receive web requests/.exec(prometheus.stderr)?.[0]);
    address = await prometheus.until(() => /Listening on" address=(\S+)/.exec(prometheus.stderr)?.[1]);
    const scraped = async () => expect(await values('up{job="manifold"}')).toEqual([1]);
    await vi.waitFor(scraped, { interval: 250, timeout: 40_000 });
  });

  test("gets data for every query in the Grafana file", async () => {
    let empty = dashboard.panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
    const stillEmpty = async () => {
      await call("read");
      await call("declines");
      const filled = (expr: string) => expr.replaceAll("$__rate_interval", "1m").replace(/\$(instance|server)/g, ".*");
      const results = await Promise.all(empty.map((expr) => values(filled(expr))));
      empty = empty.filter((_, i) => !results[i]?.some(Number.isFinite));
      return empty;
    };
    await expect.poll(stillEmpty, { interval: 500 }).toEqual([]);
    for (const { query } of dashboard.templating.list.slice(1)) {
      const [, metric = "", label] = /^label_values\((\w+), (\w+)\)$/.exec(query) ?? expect.fail(query);
      expect(await api(`label/${label}/values`, { "match[]": metric }), query).toHaveLength(1);
    }
  });

  test("has every metric that an alert reads", async () => {
    for (const selector of rules.flatMap(({ expr }) => expr.match(/manifold_\w+(\{.*?\})?/g) ?? [])) {
      // A scrape that takes longer than its second marks every series stale until the next.
      await expect.poll(() => values(selector), { message: selector }).not.toEqual([]);
    }
  });

  test("sees a server's first crash in rate()", async () => {
    await call("dies");
    const rate = async () =>
      (await values('rate(manifold_server_calls_total{server="files",outcome="crashed"}[1m])'))[0];
    await expect.poll(rate, { interval: 250 }).toBeGreaterThan(0);
  });

  test("reads metrics that promtool accepts, and that the manual lists", async () => {
    await call("read");
    const { body } = await gateway.get("/metrics", SCRAPER);
    promtool(["check", "metrics"], body);
    const manual = readFileSync(new URL("../../docs/reference/metrics.md", import.meta.url), "utf8");
    for (const [, name] of body.matchAll(/^# TYPE (\w+)/gm)) expect(manual).toContain(`\`${name}\``);
  });
});
