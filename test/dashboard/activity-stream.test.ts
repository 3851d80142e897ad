import { expect, onTestFinished, test, vi } from "vitest";

test("a tail that one replica has filled does not push out the rows of another", async () => {
  const [quiet, busy] = ["quiet", "busy"].map((id, time) => ({ id, time }));
  onTestFinished(() => void vi.unstubAllGlobals());
  vi.stubGlobal("localStorage", { getItem: () => null });
  vi.stubGlobal("location", { pathname: "/" });
  vi.stubGlobal("fetch", async (url: string) =>
    Response.json({ rows: url.includes("after=") ? [busy] : [busy, quiet], older: "1", newer: "2" }),
  );
  // The page reads its session as it loads.
  const { follow } = await import("../../src/dashboard/activity/stream.ts");
  expect((await follow({}, { rows: [quiet], older: null, newer: "1" })).rows).toEqual([busy, quiet]);
});
