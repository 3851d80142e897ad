/** The process that started this one. Once that has died, `process.ppid` names another, so it is read at launch. */
export const PARENT_AT_LAUNCH = process.ppid;
