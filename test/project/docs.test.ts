import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import manifest from "../../package.json" with { type: "json" };
import { runTests } from "../../src/policy/tests.ts";
import { parseConfig, takeSnapshot } from "../../src/runtime/config.ts";
import { certificate } from "../support/certificate.ts";
import { temporaryFolder } from "../support/cleanup.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const FENCE = /^```(\w*)[^\n]*\n(.*?)^```$/gms;
const pages = [".", "docs", "docs/guides", "docs/reference", "docs/internals"].flatMap((folder) =>
  readdirSync(join(ROOT, folder)).flatMap((name) => (name.endsWith(".md") ? join(folder, name) : [])),
);
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");
const prose = (page: string) => read(page).replace(FENCE, "");
const found = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, part]) => part);
const links = (page: string) => found(prose(page), /\]\((?!https?:)([^)]+)\)/g);

/** As GitHub forms them. */
function anchors(page: string) {
  return found(prose(page), /^#+ (.+)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

describe("a config example loads, and its policy tests pass:", () => {
  // The tests in test/docs run those of the guides.
  const examples = pages
    .filter((page) => !/guides|quickstart/.test(page))
    .flatMap((page) =>
      [...read(page).matchAll(FENCE)]
        .filter(([, language, text]) => ["yaml", "json"].includes(language) && !text.includes("scrape_configs:"))
        .map(({ 1: language, 2: text, index, input }) => ({
          where: `${page}:${input.slice(0, index).split("\n").length}`,
          language,
          text,
        })),
    );
  /** For the examples that show one section only. */
  const SERVERS = "servers: { files: { command: x }, github: { command: x } }\n";
  const VARIABLES = { REDIS_URL: "redis://127.0.0.1", POD_IP: "127.0.0.1", APPROVALS_WEBHOOK: "http://127.0.0.1/hook" };

  test.each(examples)("$where", async ({ language, text }) => {
    const folder = temporaryFolder();
    const settings = parse(text) ?? {};
    if (settings.http?.tls) {
      const pair = certificate();
      for (const part of ["cert", "key"]) writeFileSync(join(folder, settings.http.tls[part]), pair[part]);
    }
    const secrets = found(text, /\$\{(\w+)\}/g).map((name) => [name, name.padEnd(32, "x")]);
    const whole = settings.servers || settings.mcpServers ? text : text + SERVERS;
    const env = { ...Object.fromEntries(secrets), ...VARIABLES };
    const { config, policy } = await takeSnapshot(parseConfig(whole, join(folder, `gateway.${language}`), env));
    expect(runTests(config, policy)).toEqual({ failed: [], skipped: [] });
  });
});

describe.each(pages)("%s", (page) => {
  test("links only to files and headings that exist", () => {
    const broken = links(page).filter((link) => {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor));
    });
    expect(broken).toEqual([]);
  });

  test("names only source files and scripts that exist", () => {
    const paths = found(read(page), /(?<![\w/.-])((?:src|test|bench|scripts)\/[\w/.-]*[\w/])/g);
    expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
    expect(found(read(page), /npm run ([\w:]+)/g).filter((name) => !(name in manifest.scripts))).toEqual([]);
  });
});

test("the README links to every page", () => {
  expect(pages.filter((page) => !links("README.md").includes(page))).toEqual(["README.md"]);
});
