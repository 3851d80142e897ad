import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Catalog } from "../../src/catalog/catalog.ts";
import { foldName } from "../../src/catalog/names.ts";
import { glob } from "../../src/config/patterns.ts";
import { Json } from "../../src/json/json.ts";
import { atOnce } from "../../src/json/pieces.ts";
import { parseConfig } from "../../src/runtime/config.ts";

const SEEDED = { seed: 20260728, numRuns: 300 };

// A small alphabet, so that collisions of every kind are common.
const word = (most) =>
  fc.string({
    unit: fc.constantFrom("a", "A", "b", "_", "__", "-", ".", "界", "x".repeat(20)),
    minLength: 1,
    maxLength: most,
  });
const servers = fc.uniqueArray(fc.tuple(word(3), fc.uniqueArray(word(4), { maxLength: 8 })), {
  selector: ([name]) => name,
  minLength: 1,
  maxLength: 4,
});

/** Each listed tool as [exposed name, server, own name]. */
function listed(all, isUp = (_name) => true) {
  const config = parseConfig(
    JSON.stringify({ servers: Object.fromEntries(all.map(([name]) => [name, { command: "x" }])) }),
    "/gateway.json",
  );
  const sources = all.map(([server, tools]) => ({
    id: server,
    items: isUp(server) ? tools.map((name) => Json.of({ name })) : [],
  }));
  const table = atOnce(new Catalog(config).table("tools", sources));
  return atOnce(table.result())
    .parse()
    .tools.map(({ name }) => [name, table.routes.get(name).server.name, table.routes.get(name).name]);
}

describe("exposed names", () => {
  it("are valid, distinct even when folded, and lead back to every tool", async () => {
    const property = fc.property(servers, (all) => {
      const tools = listed(all);
      for (const [name] of tools) expect(name).toMatch(/^[A-Za-z0-9_-]{1,46}$/);
      expect(new Set(tools.map(([name]) => foldName(name))).size).toBe(tools.length);
      expect(tools.map(([, ...route]) => route)).toEqual(
        all.flatMap(([server, own]) => own.map((name) => [server, name])),
      );
    });
    await fc.assert(property, SEEDED);
  });

  it("do not depend on who else is up, or on the order of a list", async () => {
    const property = fc.property(servers, (all) => {
      const together = listed(all);
      const reversed = all.map(([server, tools]) => [server, tools.toReversed()]);
      for (const [server] of all) {
        expect(listed(reversed, (name) => name === server).reverse()).toEqual(
          together.filter(([, owner]) => owner === server),
        );
      }
    });
    await fc.assert(property, SEEDED);
  });
});

it("a pattern matches what the equivalent regular expression matches", async () => {
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 8 });
  const property = fc.property(text("a", "b", "*"), text("a", "b"), (pattern, name) => {
    expect(glob(pattern)(name)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name));
  });
  await fc.assert(property, { ...SEEDED, numRuns: 2000 });
});
