import type { CallerMarks } from "../../features/marks/caller-marks.ts";

export interface PeopleApi {
  "GET /api/accounts": Listed<"accounts", AccountRow>;
  "GET /api/marks": Listed<"marks", MarksRow>;
  "GET /api/blocks": Listed<"blocks", BlockRow>;
  /** These three say whether each process's config and mode give the feature anything to do. */
  "GET /api/accounts/in-use": FromEach<{ inUse?: boolean }>;
  "GET /api/marks/in-use": FromEach<{ inUse?: boolean }>;
  "GET /api/blocks/in-use": FromEach<{ inUse?: boolean }>;
  /** `revoked`: the server's provider has revoked the tokens too. */
  "POST /api/accounts/:who/:server/unlink": { revoked: boolean };
  "POST /api/callers/:who/clear-marks": FromEach<{ cleared?: boolean }>;
  "POST /api/callers/:who/block": { changed: boolean };
  "POST /api/callers/:who/unblock": { changed: boolean };
}

/** `unlisted` says why the list may be incomplete. */
export type Listed<Key extends string, Row> = Record<Key, Row[]> & { unlisted?: string };

export interface FromEach<Answer> {
  processes: (Answer & { process: string; unreachable?: string })[];
}

export interface AccountRow {
  id: string;
  who: string;
  server: string;
  email?: string;
  linkedAt: string;
  status: "linked" | "refused" | "ended";
}

export type MarksRow = Omit<CallerMarks, "version"> & { id: string; process: string };

export interface BlockRow {
  id: string;
  who: string;
  by: string;
  since: string;
  /** For an email or a group: the keys that it takes in, and the users whom this process has lately refused. */
  covers?: string[];
}
