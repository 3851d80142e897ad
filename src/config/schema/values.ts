// Scalars arrive as text. Each message continues a sentence that starts with the setting's name.
import * as z from "zod";

/** Node runs a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;
const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES = { B: 1, kB: 1e3, KB: 1e3, MB: 1e6, GB: 1e9, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

function quantity(units: Record<string, number>, example: string): z.ZodType<number, string> {
  const names = Object.keys(units);
  const pattern = new RegExp(`^(\\d+(?:\\.\\d+)?) ?(${names.join("|")})$`);
  const error = `must be a number and a unit, such as ${example}. The units are ${names.join(", ")}.`;
  return z
    .string({ error })
    .regex(pattern, { error })
    .transform((written) => {
      const [, amount, unit = ""] = pattern.exec(written) ?? [];
      return Math.round(Number(amount) * Number(units[unit]));
    });
}

/** A length of time that no timer has to run for. */
export const period = quantity(MILLISECONDS, "90d");

export const duration = quantity(MILLISECONDS, "30s").pipe(
  z.number().min(1, "must be at least 1ms.").max(LONGEST_TIMER, "is longer than a timer can run. Use 24d or less."),
);

export const size = quantity(BYTES, "16MiB").pipe(z.int("is too large.").min(1, "must be at least 1B."));

export function integer(least: number, most?: number): z.ZodType<number> {
  const error = `must be a whole number ${most ? `from ${least} to ${most}` : `of at least ${least}`}.`;
  return z.preprocess(
    (value) => (typeof value === "string" && /^\d+$/.test(value) ? Number(value) : value),
    z
      .int({ error })
      .min(least)
      .max(most ?? Number.MAX_SAFE_INTEGER),
  );
}

export const flag = z.preprocess(
  (value) => (typeof value === "string" && /^(true|false)$/i.test(value) ? value.toLowerCase() === "true" : value),
  z.boolean("must be true or false."),
);

/** Text that can be handed to the operating system. */
export const text = z.string().refine((value) => !value.includes("\0"), "must not hold a NUL character.");

export const nonEmptyText = text.min(1, "is empty. Give it a value, or check the variable that fills it.");

export const namePart = z.string().regex(/^[\w-]*$/, 'may hold only the letters A to Z, digits, "_" and "-".');

/** Whether what is fetched from a URL is safe from others on the network. */
export function isSecureUrl(url: string): boolean {
  if (!URL.canParse(url)) return false;
  const { protocol, hostname } = new URL(url);
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|::1|\[::1\])$/i.test(host);
}

export const webUrl = z.string().refine((value) => /^https?:\/\//i.test(value) && URL.canParse(value), {
  error: "must be a URL that starts with http:// or https://.",
  abort: true,
});

const secret = nonEmptyText.min(32, "must be at least 32 characters long. `openssl rand -hex 32` makes one.");

/** One secret, or a list of them while it is rotated. */
export const secretList = z.union([secret.transform((one) => [one]), z.array(secret).min(1, "needs a secret.")]);
