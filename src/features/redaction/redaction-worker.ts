// The program of a `RedactionThread`. It answers each message with its redacted bytes, or with nothing if it is clean.
import { parentPort, workerData } from "node:worker_threads";
import { Json } from "../../json/json.ts";
import type { Finder } from "../../secrets/spans.ts";
import { patternFinder } from "./pattern-finder.ts";
import { type RedactionSettings, Redactor } from "./redactor.ts";

const settings: RedactionSettings = workerData;
const patterns = new Map<string, Finder>();
for (const pattern of settings.patterns) patterns.set(pattern, await patternFinder(pattern));
const { redact } = new Redactor({ secrets: settings.secrets, patterns }, settings.servers);

parentPort?.on("message", (given: ArrayBuffer) => {
  const message = Json.trusted(Buffer.from(given));
  const redacted = redact(message);
  const answer = redacted === message ? undefined : (redacted.bytes.buffer as ArrayBuffer);
  parentPort?.postMessage(answer, answer ? [answer] : []);
});
