import * as z from "zod";

export const who = z
  .string()
  .regex(/^(\*|local|(key|user|group):\S.*)$/, 'must be "*", local, key:NAME, user:SUB or group:NAME.')
  // A group's name may hold commas, as one from LDAP does, and stars.
  .refine(
    (one) => !/[,;\s](key|user|group):|,\s*local$/.test(one),
    'holds several callers. Write each in its own quotes, as in ["group:a", "group:b"].',
  )
  .refine(
    (one) => !/^user:.*\*/.test(one),
    'has a "*", which is no wildcard in a name. Use a group, or in a rule a condition such as caller.id.endsWith("@example.com").',
  );
