// The audit reader against `JSON.parse` on each line, and the verifier against logs that are sealed and then changed.
// In an input, a form feed starts the next part.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Chain, GENESIS, hashingFor } from "../../../src/audit/chain.ts";
import { type AuditRecord, FORMAT_VERSION, partPath } from "../../../src/audit/parts.ts";
import { readAudit } from "../../../src/audit/reader.ts";
import { verifyAudit } from "../../../src/audit/verify.ts";
import { attempt, type Knobs, padded, seed, splitInput } from "../target.ts";

const SERIES = "20260101T000000Z-0123abcd";
const TIME = "2026-01-01T00:00:00.000Z";
/** Three of these in a part make it longer than one read. */
const PADDING = 30_000;
const NEWLINE = 0x0a;

export async function fuzz(input: Buffer): Promise<void> {
  const { knobs, text } = splitInput(input);
  const parts = padded(text, PADDING).toString("latin1").split("\f", 3);
  const files = parts.map((part) => Buffer.from(part, "latin1"));
  const dir = mkdtempSync(join(tmpdir(), "manifold-fuzz-"));
  try {
    await (knobs[0] & 1 ? checkChangedByte(dir, files, knobs) : checkReading(dir, files));
  } finally {
    rmSync(dir, { recursive: true });
  }
}

function write(dir: string, files: Buffer[]): void {
  for (const [index, file] of files.entries()) writeFileSync(partPath(dir, SERIES, index + 1), file);
}

function recordIn(line: string): AuditRecord | undefined {
  const value = attempt(() => JSON.parse(line));
  const timed = typeof value?.time === "string" && value.time.replace(/\d/g, "0") === TIME.replace(/\d/g, "0");
  return timed && typeof value.seq === "number" && typeof value.type === "string" ? value : undefined;
}

async function checkReading(dir: string, files: Buffer[]): Promise<void> {
  write(dir, files);
  await verifyAudit(dir);
  const lines = files.flatMap((file) => file.toString().split("\n").slice(0, -1));
  const records = lines.flatMap((line) => recordIn(line) ?? []);
  if (records.some(({ type, version }) => type === "header" && version !== FORMAT_VERSION)) {
    return assert.rejects(Array.fromAsync(readAudit(dir)), /this Manifold reads format/);
  }
  const expected = records.filter(({ type }) => type !== "header" && type !== "result");
  for (const newestFirst of [false, true]) {
    let damaged = 0;
    const entries = await Array.fromAsync(readAudit(dir, { newestFirst, onDamage: () => damaged++ }));
    assert.deepEqual(
      entries.map(({ record }) => record),
      newestFirst ? expected.toReversed() : expected,
    );
    assert.equal(damaged, lines.length - records.length);
    for (const { record, line, result } of entries) {
      assert.deepEqual(JSON.parse(line), record);
      assert.ok(!result || (result.type === "result" && result.call === record.seq));
    }
  }
  const since = new Date(TIME);
  for await (const { record } of readAudit(dir, { since })) assert.ok(record.time >= TIME);
}

/** Gives each file a header and seals its lines, as anyone could who has the key or needs none. */
function sealed(files: Buffer[], hmacKey: string | undefined): Buffer[] {
  const { algorithm, keyId, digest } = hashingFor(hmacKey);
  const chain = new Chain(GENESIS, digest);
  return files.map((file, index) => {
    const lines = file.toString().split("\n").filter(Boolean);
    const bodies = [header(index + 1, { algorithm, keyId, previous: chain.head }), ...lines];
    return Buffer.from(bodies.map((body) => `${chain.seal(body.replace(/\}$/, ""))}\n`).join(""));
  });
}

async function checkChangedByte(dir: string, texts: Buffer[], [mode, high, low, flip]: Knobs): Promise<void> {
  const hmacKey = mode & 2 ? "a key" : undefined;
  const files = sealed(texts, hmacKey);
  write(dir, files);
  assert.deepEqual((await verifyAudit(dir, { hmacKey })).problems, []);

  const file = files.at(-1 - ((mode >> 2) % files.length)) as Buffer;
  const at = file.length - 1 - ((high * 256 + low) % file.length);
  const byte = (file[at] as number) ^ (flip || 1);
  file[at] = byte;
  write(dir, files);
  const { ok, notes } = await verifyAudit(dir, { hmacKey });
  // Only a last line that could be what a crash leaves may pass, and then with a note.
  const lastRecord = recordIn(file.toString("utf8", file.lastIndexOf(NEWLINE) + 1, at));
  const crashed = file === files.at(-1) && at === file.length - 1 && (byte === 0 || !lastRecord);
  assert.ok(!ok || (crashed && notes.length > 0), `Byte ${at} was changed to ${byte}, and the log verifies.`);
}

function header(part: number, fields: object = {}): string {
  const usual = { version: FORMAT_VERSION, series: SERIES, part, algorithm: "sha256", previous: GENESIS };
  return JSON.stringify({ seq: 0, time: TIME, type: "header", ...usual, ...fields });
}

const record = (seq: number, type: string, rest: string): string =>
  `{"seq":${seq},"time":"${TIME}","type":"${type}",${rest}}\n`;
const call = (seq: number, tool = "read"): string => record(seq, "call", `"tool":"${tool}","decision":"allow"`);
const LOGS = [
  `${call(1)}${call(2, "\xc3\xa9")}\f${record(3, "result", '"call":1')}`,
  `${call(1)}${call(5000, "\v\v\v")}${record(5001, "result", '"call":1')}${call(5002, "\v")}{"seq":50`,
  record(1, "gap", '"cause":"ENOSPC","refusedCalls":1,"lostRecords":2') + record(2, "retention", `"before":"${TIME}"`),
];
const UNPRINTABLE = { toString: 0 };

export const seeds = [
  ...LOGS.flatMap((log) => [seed(log), seed(log, [1, 0, 90, 1]), seed(log, [7, 1, 0, 32])]),
  ...LOGS.map((log) => seed(sealed([Buffer.from(log), Buffer.from(call(9))], undefined).join("\f"))),
  seed(`${header(1, { version: 2 })}\n`),
  seed(`\f${header(2, { previousOpened: TIME, configPath: "a" })}\n`),
  // Findings: the last line break changed; U+FFFD changed to bytes that decode to it; fields that cannot be printed.
  seed(call(1), [1, 0, 0, 1]),
  seed("\xef\xbf\xbd", [1, 0, 78, 0xef ^ 0xf0]),
  ...["version", "series", "part", "previous"].map((key) => seed(`${header(1, { [key]: UNPRINTABLE })}\n`)),
  seed(record(1, "gap", `"cause":${JSON.stringify(UNPRINTABLE)}`), [1, 0, 9, 1]),
  // A damaged time hid the parts after it.
  seed(`${call(1).replace("2026", "\xff026")}\f${call(2)}`),
  // A late result went to the call whose number its own begins with.
  seed(call(1) + record(5000, "result", '"call":1e1')),
];

export const dictionary = [
  ...["\v", "\f", "\r\n", "\0", "\xef\xbf\xbd", "null", "[]", "{}", "1e999", JSON.stringify(UNPRINTABLE)],
  ...['"header"', '"call"', '"result"', '"gap"', '"retention"', '"deny"', ',"hash":"', call(7)],
  ...["version", "series", "part", "previous", "previousOpened", "configPath", "cause"].map((key) => `,"${key}":`),
];
