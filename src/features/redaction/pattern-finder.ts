import type { Finder } from "../../secrets/spans.ts";
import { log } from "../../telemetry/log.ts";

/** For each character of a text and instruction of a pattern. One pass takes under a twentieth of this. */
const MICROS_ALLOWED = 2;
/** For compiling and collecting garbage, which the thread's clock counts too. */
const SPARE_MICROS = 100_000;
const MATCHES_BETWEEN_CHECKS = 64;

/**
 * One RE2 search is linear, but it may read far past its match: `a*b|a` reads a whole run of "a" to match one of them.
 * Searching on from each match is then quadratic, so past a linear allowance the rest of the text is withheld.
 */
export async function patternFinder(pattern: string): Promise<Finder> {
  const { RE2JS } = await import("re2js");
  const compiled = RE2JS.compile(pattern);
  const allowance = MICROS_ALLOWED * compiled.programSize();
  let warned = false;
  return (text, spans) => {
    if (!compiled.test(text)) return;
    const matcher = compiled.matcher(text);
    let deadline: number | undefined;
    for (let matches = 1; matcher.find(); matches++) {
      if (matches % MATCHES_BETWEEN_CHECKS === 0) {
        // CPU time, so that a busy machine changes no result.
        const { user } = process.threadCpuUsage();
        deadline ??= user + SPARE_MICROS + allowance * text.length;
        if (user > deadline) {
          if (!warned)
            log.warn("A pattern in policy.redactResults rereads too much, so the rest of a text was redacted.");
          warned = true;
          return void spans.push([matcher.start(), text.length]);
        }
      }
      if (matcher.end() > matcher.start()) spans.push([matcher.start(), matcher.end()]);
    }
  };
}
