import type { Snapshot } from "../gateway/snapshot.ts";
import { callerFindings } from "./callers.ts";
import type { Finding } from "./finding.ts";

/** What is valid but probably not meant, as far as the config alone shows. `check` and `doctor` both warn of it. */
export function* settingFindings({ config }: Snapshot): Generator<Finding> {
  yield* callerFindings(config);
}
