import * as z from "zod";
import { flag, nonEmptyText, period, secretList, size, webUrl } from "./values.ts";

export const auditSchema = z.strictObject({
  dir: nonEmptyText.optional().describe("The audit log's folder. Default: in the state folder."),
  arguments: z
    .union([z.enum(["keys", "redacted", "full"]), z.array(nonEmptyText)], {
      error: "must be keys, redacted, full, or a list of the arguments whose values to record, such as [path].",
    })
    .default("keys")
    .describe("How much of a call's arguments is recorded."),
  hmacKey: secretList.optional().describe("A secret that keys the hash chain. In a list, the first keys new records."),
  rotateSize: size.prefault("64MiB").describe("A file that has reached this size is followed by a new one."),
  retain: period
    .pipe(
      z
        .number()
        .min(86_400_000, "must be at least 1d.")
        .max(36_500 * 86_400_000, "must be at most 36500d."),
    )
    .optional()
    .describe("Delete records older than this. Default: keep all."),
  stdout: flag.default(false).describe("Under `manifold serve`, also print each record."),
  otlp: webUrl.optional().describe("Ship each record to this OTLP/HTTP logs URL of an OpenTelemetry collector."),
});

export type AuditConfig = z.output<typeof auditSchema>;
