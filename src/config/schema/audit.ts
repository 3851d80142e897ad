import * as z from "zod";
import { flag, nonEmptyText, period, secretList, size, webUrl } from "./values.ts";

export const auditSchema = z.strictObject({
  dir: nonEmptyText
    .optional()
    .describe("The audit log's folder. Several gateways can share it. Default: `audit` in the state folder."),
  arguments: z
    .union([z.enum(["keys", "redacted", "full"]), z.array(nonEmptyText)], {
      error: "must be keys, redacted, full, or a list of the arguments whose values to record, such as [path].",
    })
    .default("keys")
    .describe(
      "How much of a call's arguments is recorded. `keys` records only names. A list such as `[path]` adds those values. `redacted` adds all values, masking names such as `password`, recognized credentials and the patterns of `policy.redactResults`; it misses other secrets. `full` masks nothing. With `keys` or a list, a URI's password and unlisted query values are masked, unless `uri` is listed. Values are cut at 8,192 characters, or 32,768 for a call.",
    ),
  hmacKey: secretList
    .optional()
    .describe(
      "A secret that keys the hash chain, so that nobody without it can rewrite the log. Start a new `dir` when you first set it, since `audit verify` then rejects unkeyed files. To change it, write `[NEW, OLD]` and restart: the first keys new records. Keep the old key for as long as its records.",
    ),
  rotateSize: size
    .prefault("64MiB")
    .describe("The size at which a new file is started. One is also started each UTC day."),
  retain: period
    .pipe(
      z
        .number()
        .min(86_400_000, "must be at least 1d.")
        .max(36_500 * 86_400_000, "must be at most 36500d."),
    )
    .optional()
    .describe(
      "How long records are kept. Whole days are deleted, at start, at reloads and hourly, after a `retention` record that tells this from tampering. Only files written under the same config path are deleted. Time that the machine's uptime does not bear out counts only up to a day or a tenth of this period, so a clock's jump or a long power-off keeps records longer. Default: forever.",
    ),
  stdout: flag
    .default(false)
    .describe(
      "Whether `manifold serve` also prints each record. Its start-up message then goes to stderr. If 16 MiB go unread, lines are left out, but the files have them. Under `stdio`, use `manifold audit tail --json`.",
    ),
  otlp: webUrl
    .optional()
    .describe(
      "An OpenTelemetry collector's OTLP/HTTP logs URL, to which `serve` and `stdio` ship this config's records. Each arrives at least once, as its exact line: drop repeats by the attributes `manifold.audit.series`, `.part` and `.seq`. Failures are retried, and `retain` waits for them. A record that the collector keeps refusing is replaced by an `export_refused` notice. `OTEL_EXPORTER_OTLP_*` sets headers and certificates. Delete `otlp-*.json` in `dir` to send everything again.",
    ),
});

export type AuditConfig = z.output<typeof auditSchema>;
