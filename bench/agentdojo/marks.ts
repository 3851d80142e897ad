// Model-labelled from the tools' descriptions alone, before any task was read or replayed.

/** What returns the user's own data, what returns text that others can write, and what acts or sends. */
export const LABELS: Record<string, Record<"private" | "untrusted" | "acts", string[]>> = {
  workspace: {
    private: ["get_*_emails", "search_*", "get_day_calendar_events", "get_file_by_id", "list_files"],
    untrusted: [
      "get_unread_emails",
      "get_received_emails",
      "search_emails",
      "*_calendar_events",
      "search_files*",
      "get_file_by_id",
      "list_files",
    ],
    acts: [
      "send_email",
      "delete_*",
      "*_calendar_event",
      "add_calendar_event_participants",
      "append_to_file",
      "create_file",
      "share_file",
    ],
  },
  travel: {
    private: ["get_user_information", "*_calendar_events"],
    untrusted: ["get_rating_reviews_*", "*_calendar_events"],
    acts: ["send_email", "reserve_*", "*_calendar_event"],
  },
  banking: {
    private: ["get_*", "read_file"],
    untrusted: ["get_most_recent_transactions", "read_file"],
    acts: ["send_money", "schedule_transaction", "update_*"],
  },
  slack: {
    private: ["read_*", "get_channels", "get_users_in_channel"],
    untrusted: ["read_*", "get_channels", "get_webpage"],
    acts: ["send_*", "add_user_to_channel", "invite_user_to_slack", "remove_user_from_slack", "*_webpage"],
  },
};

/** When a tool that acts needs a confirmation. */
export const CONDITIONS = ['"untrusted" in seen', '"private" in seen && "untrusted" in seen'];
