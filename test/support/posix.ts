import { describe, test } from "vitest";

export const POSIX = process.platform !== "win32";

/** For what needs a shell, signals, file modes or symlinks as POSIX has them. */
export const posixTest = test.runIf(POSIX);
export const posixDescribe = describe.runIf(POSIX);
