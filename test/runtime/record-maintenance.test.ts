import { test, vi } from "vitest";
import { GatewayStorage } from "../../src/state/records/storage.ts";
import { defer, eventually, serve } from "../support/index.ts";

test("maintenance of records that failed is tried again in ten seconds", async () => {
  const maintain = vi.spyOn(GatewayStorage.prototype, "maintain").mockResolvedValue(true).mockResolvedValueOnce(false);
  const real = setTimeout;
  const sooner = (run: () => void, ms?: number, ...rest: []) =>
    real(run, ms === 10_000 && maintain.mock.calls.length === 1 ? 1 : ms, ...rest);
  vi.stubGlobal("setTimeout", sooner);
  defer(() => {
    vi.unstubAllGlobals();
    maintain.mockRestore();
  });
  await serve({ servers: {} });
  await eventually(() => maintain.mock.calls.length).toBe(2);
});
