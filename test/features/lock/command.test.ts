import { expect, test } from "vitest";
import { lockCommand } from "../../../src/features/lock/command.ts";

test("the advice names the config as one word of a shell", () => {
  expect(lockCommand("/etc/gateway.yaml")).toBe("manifold lock -c /etc/gateway.yaml");
  expect(lockCommand("/home/ann's $work/gateway.yaml")).toBe("manifold lock -c '/home/ann'\\''s $work/gateway.yaml'");
});
