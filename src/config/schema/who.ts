import * as z from "zod";

export const who = z
  .string()
  .regex(
    /^(\*|local|(key|user|email|group):\S.*)$/,
    'must be "*", local, key:NAME, user:SUB, email:ADDRESS or group:NAME.',
  )
  .refine(
    (one) => !one.startsWith("email:") || /^email:(\*|[^\s@]+@[^\s@]+)$/.test(one),
    "needs a whole address, or a pattern such as email:*@example.com.",
  )
  // A group's name may hold commas, as one from LDAP does, and stars.
  .refine(
    (one) => !/[,;\s](key|user|email|group):|,\s*local$/.test(one),
    'holds several callers. Write each in its own quotes, as in ["group:a", "group:b"].',
  )
  .refine(
    (one) => !/^user:.*\*/.test(one),
    'has a "*", which is no wildcard in a name. Use a group, email:*@example.com, or in a rule a condition such as caller.id.endsWith("@example.com").',
  );

/** One caller as `--as` describes it, for `callerNamed`. */
export const callerNames = z
  .string()
  .transform((text) => text.split(",").map((name) => name.trim()))
  .refine(
    (names) => names.every((name) => who.safeParse(name).success),
    "takes local, key:NAME, user:SUB, email:ADDRESS or group:NAME, or several with commas between them.",
  );

/** Deleting a list's last line leaves it with no value. To refuse that would keep a revoked key in force. */
export function emptiable<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .array(item)
    .nullable()
    .transform((list) => list ?? []);
}
