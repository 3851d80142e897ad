// The admin API as the page and the commands use it: each path, and what it answers. It imports types only.
// A time that is a number is milliseconds since 1970. All text may come from a server or a caller: show it as text.

import type { ActivityApi } from "./model/activity.ts";
import type { ApprovalsApi } from "./model/approvals.ts";
import type { OverviewApi } from "./model/overview.ts";
import type { PeopleApi } from "./model/people.ts";
import type { ProcessesApi } from "./model/processes.ts";
import type { SessionApi } from "./model/session.ts";
import type { ToolsApi } from "./model/tools.ts";

export type * from "./model/activity.ts";
export type * from "./model/approvals.ts";
export type * from "./model/overview.ts";
export type * from "./model/people.ts";
export type * from "./model/processes.ts";
export type * from "./model/session.ts";
export type * from "./model/tools.ts";

/**
 * Every request carries `Authorization: Bearer SESSION`, and a 401 means: sign in again. There are no cookies.
 * Ask for paths relative to the page (`api/…`), since a proxy may serve it under a prefix.
 */
export interface Api extends ActivityApi, ApprovalsApi, OverviewApi, PeopleApi, ProcessesApi, SessionApi, ToolsApi {}

/** The body of every answer that is not a 200. */
export interface Problem {
  error: { message: string };
}
