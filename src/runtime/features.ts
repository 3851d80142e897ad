import { accounts } from "../features/accounts/index.ts";
import { approvals } from "../features/approvals/index.ts";
import { auditExport } from "../features/audit-export/index.ts";
import { blocks } from "../features/blocks/index.ts";
import { events } from "../features/events/index.ts";
import { lock } from "../features/lock/index.ts";
import { longResults } from "../features/long-results/index.ts";
import { marks } from "../features/marks/index.ts";
import { nameCheck } from "../features/name-check/index.ts";
import { ownFiles } from "../features/own-files/index.ts";
import { parking } from "../features/parking/index.ts";
import { plugins } from "../features/plugins/index.ts";
import { rateLimits } from "../features/rate-limits/index.ts";
import { redaction } from "../features/redaction/index.ts";
import { searchByMeaning } from "../features/search/by-meaning.ts";
import { search } from "../features/search/index.ts";
import { skills } from "../features/skills/index.ts";
import { subscriptions } from "../features/subscriptions/index.ts";
import { tasks } from "../features/tasks/index.ts";
import { tracing } from "../features/tracing/index.ts";
import { urlElicitation } from "../features/url-elicitation/index.ts";
import type { Feature } from "../gateway/feature.ts";

/** Every feature. Within a phase of a call, their hooks run in this order. */
export const FEATURES: readonly Feature[] = [
  tracing,
  // Early, so that a call which its marks forbid uses up no rate limit and reaches no plug-in.
  marks,
  ownFiles,
  urlElicitation,
  parking,
  lock,
  tasks,
  redaction,
  // After redaction, which must not change the digests that describe its work.
  skills,
  rateLimits,
  // After redaction, so that a plug-in sees no secret, and before a person is asked about a call that it would deny.
  plugins,
  approvals,
  search,
  searchByMeaning,
  // After redaction, so that no secret is split in two, or kept.
  longResults,
  subscriptions,
  events,
  nameCheck,
  blocks,
  accounts,
  auditExport,
];
