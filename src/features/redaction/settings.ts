import * as z from "zod";
import type { Position } from "../../config/error.ts";
import type { Settings } from "../../config/load.ts";
import { hasBackspaceForBoundary } from "../../config/regex-mistakes.ts";
import { nonEmptyText } from "../../config/schema/values.ts";

const pattern = nonEmptyText
  .refine(
    (text) => !hasBackspaceForBoundary(text),
    "has a \\b that is read as a backspace. Use single quotes, or write \\\\b.",
  )
  .describe(
    "A regular expression in RE2 syntax, in single quotes and without slashes. `(?i)` ignores case. It matches within strings, never a JSON number, and is fastest if it contains a literal. A pattern such as `a*b|a` rereads the text for each match: once it has used too much CPU time, the rest of that string is redacted, and the log warns once.",
  );

const entry = z.union([z.literal("secrets"), z.strictObject({ pattern })], {
  error: "must be secrets, or { pattern: REGEX }.",
});

declare module "../../config/types.ts" {
  interface PolicyConfig {
    redactResults: ("secrets" | { pattern: string; position: Position })[];
  }
}

export const settings: Settings = {
  policy: {
    redactResults: z
      .array(entry)
      .default([])
      .describe(
        "What to replace with `[REDACTED][by-gateway]` in servers' results, errors, questions, progress and log messages. Each entry is `secrets` or `{ pattern: REGEX }`. `secrets` finds:\n\n- Private keys, JSON Web Tokens, bearer and basic credentials, passwords in URLs, and the tokens of AWS, GitHub, GitLab, Slack, Stripe, OpenAI, Anthropic, Google, npm, PyPI, Hugging Face, Vault and SendGrid.\n- Values with a name such as `DB_PASSWORD`, `pin` or `API_KEY`, in common config formats, commands and structured content. Code, placeholders, paths, stock passwords and cursors stay.\n- The config's own secrets of six characters or more: values in a server's `env`, `headers` and `url`, what variables insert, and passwords in `args`. Ordinary words and paths stay. These secrets are kept out of logs even without this setting.\n\nIn a server's instructions and its lists of tools, prompts and resources, only known formats and the config's secrets are replaced. Servers' stderr and `audit.arguments: redacted` are covered too. A call whose arguments hold the placeholder, even escaped or in base64, is refused unless its tool is read-only.",
      ),
  },
  read(config, file) {
    // A pattern is compiled after the file is read, and its error must still point into the file.
    for (const [index, each] of config.policy.redactResults.entries()) {
      if (each !== "secrets") each.position = file.positionOf(["policy", "redactResults", index, "pattern"]);
    }
  },
};
