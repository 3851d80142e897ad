import { generateKeyPairSync } from "node:crypto";
import { appendFileSync, readdirSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LineMask } from "../../src/secrets/line-mask.ts";
import { logsDir, MAX_FILE_BYTES, MAX_FILES, MAX_FILES_OF_SERVER, serverId } from "../../src/upstream/logs/files.ts";
import { LogReader, loggedServers } from "../../src/upstream/logs/reader.ts";
import { LogWriter } from "../../src/upstream/logs/writer.ts";
import { ServerLog } from "../../src/upstream/pool/server-log.ts";
import { Sandbox, temporaryFolder } from "../support/index.ts";

const append = (writer: LogWriter, texts: string[], time = 1) =>
  writer.append(
    { pid: 1 },
    texts.map((text) => ({ time, kind: "stderr", text })),
  );
const logIn = (stateDir: string) =>
  new ServerLog("a", { stateDir, mode: "serve", ancestors: "", window: { project: { missing: "" } } });
const filesIn = (state: string) => readdirSync(logsDir(state)).map((name) => join(logsDir(state), name));
const textsOf = async (reader: LogReader) => (await reader.read()).map(({ text }) => text);

test("a flood keeps its last lines, and counts those that it drops", async () => {
  const state = temporaryFolder();
  const log = logIn(state);
  for (let n = 1; n <= 200_000; n++) log.write(`line ${n}`);
  await log.close();
  const [notice, ...kept] = await textsOf(new LogReader(state, "a"));
  expect(notice).toBe(`${200_000 - kept.length} lines came too fast, and were dropped.`);
  expect([kept.at(-1), log.lines.at(-1), log.lines.length]).toEqual(["line 200000", "line 200000", 100]);
});

test("a reader gets each line once across rotations, and one writer cannot push out another's files", async () => {
  const state = temporaryFolder();
  await append(new LogWriter(state, "a"), ["calm"]);
  const [writer, reader] = [new LogWriter(state, "a"), new LogReader(state, "a")];
  await reader.read();
  for (let round = 0; round < 12; round++) {
    const texts = Array.from({ length: 70 }, (_, n) => `${round} ${n} ${"\u0001".repeat(990)}`);
    await append(writer, texts);
    expect(await textsOf(reader)).toEqual(texts);
  }
  expect(filesIn(state).map((path) => statSync(path).size <= MAX_FILE_BYTES)).toEqual(Array(5).fill(true));
  expect(await textsOf(new LogReader(state, "a"))).toContain("calm");
});

test("files are limited for each server, in all, and by age", async () => {
  const state = temporaryFolder();
  await append(new LogWriter(state, "old"), ["x"]);
  utimesSync(filesIn(state)[0], 1, 1);
  const fill = async (count: number, server: (n: number) => string) => {
    for (let n = 0; n < count; n++)
      writeFileSync(join(logsDir(state), `${serverId(server(n))}-${n}-00000000.jsonl`), "");
    await append(new LogWriter(state, "a"), ["x"]);
  };
  await fill(50, () => "a");
  expect(filesIn(state)).toHaveLength(MAX_FILES_OF_SERVER);
  await fill(300, String);
  expect(filesIn(state)).toHaveLength(MAX_FILES);
});

test("windows are merged by time, odd names stay apart, and damaged lines are skipped", async () => {
  const state = temporaryFolder();
  const names = ["../../x", "CON", "con", "日本".repeat(200)];
  for (const name of names) await append(new LogWriter(state, name), [name], 2);
  for (const path of filesIn(state)) appendFileSync(path, '{"version":2}\nnonsense\n{"vers');
  await append(new LogWriter(state, "con"), ["earlier"], 1);
  expect((await loggedServers(state)).sort()).toEqual(names.toSorted());
  expect(await textsOf(new LogReader(state, "con"))).toEqual(["earlier", "con"]);
});

test("a log that cannot be written harms nothing", async () => {
  const log = logIn(new Sandbox().write("file", ""));
  log.write("hello");
  await log.close();
  expect(log.lines).toEqual(["hello"]);
});

test.each(["", "[info] "])("a private key is masked though its lines come one by one, after %j", (prefix) => {
  const pem = generateKeyPairSync("ec", { namedCurve: "P-384" }).privateKey.export({ type: "pkcs8", format: "pem" });
  const lines = String(pem).trim().split("\n");
  const mask = new LineMask();
  const shown = [...lines, "listening"].flatMap((line) => mask.mask([prefix + line])).join("\n");
  for (const line of lines.slice(1, -1)) expect(shown).not.toContain(line.slice(0, 12));
  expect(shown).toMatch(/listening$/);
});

test("a value below its name is masked, as is a token that was cut with its line", () => {
  const mask = new LineMask();
  expect([...mask.mask(["password:"]), ...mask.mask(["  x7Kq9mZp2LwR"])]).toEqual(["password:", "  [secret]"]);
  expect(mask.mask([`${"x ".repeat(490)}ghp_aB3daB3daB3daB3d…`])[0]).toMatch(/x \[secret\]…$/);
});
