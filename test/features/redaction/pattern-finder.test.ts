import { expect, test } from "vitest";
import { patternFinder } from "../../../src/features/redaction/pattern-finder.ts";
import { scrubber } from "../../../src/secrets/spans.ts";

const patternScrubber = async (pattern: string) => scrubber([await patternFinder(pattern)]);

test("a pattern that would reread the text for each match withholds the rest of it", async () => {
  const scrub = await patternScrubber("a*b|a");
  expect(scrub("x aa aab y")).toBe("x [REDACTED][REDACTED] [REDACTED] y");
  expect(scrub(`kept ${"a".repeat(20_000)} withheld`)).toMatch(/^kept (\[REDACTED\])+$/);
});

test.each([
  String.raw`EMP-\d{6}`,
  String.raw`EMP-\d+|ID-\d+`,
  String.raw`\b[\w.]+@[\w.]+\.com\b`,
  String.raw`\d`,
  String.raw`(?:password|token)=\S+|EMP-\d+`,
  "😀+",
])("%s replaces each of thousands of matches, and nothing else", async (pattern) => {
  const scrub = await patternScrubber(pattern);
  for (const lines of [1, 30, 3000]) {
    const text = "é😀 EMP-123456 is ann.lee@example.com, of sales.\n".repeat(lines);
    expect(scrub(text)).toBe(text.replace(new RegExp(pattern, "gu"), "[REDACTED]"));
  }
});
