// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the config's own variables
import { expect, test } from "vitest";
import { Sandbox } from "../support/index.ts";

const team = (expected: string, more = {}) => ({
  envFile: "absent.env",
  http: { port: "${PORT}", publicUrl: "${PUBLIC_URL}", tls: { cert: "absent.crt", key: "absent.key" } },
  auth: {
    secret: ["${NEW}", "${file:absent}"],
    keys: [
      { name: "ci", key: "${CI_KEY}" },
      { name: "ops", sha256: "${OPS_HASH}" },
    ],
    admins: ["${ADMIN}"],
    oidc: { issuer: "${ISSUER}", audience: "${AUDIENCE}" },
  },
  cluster: { redis: "${REDIS_URL}", secret: "${CLUSTER}", advertise: "http://${POD_IP}:8931" },
  audit: { hmacKey: "${AUDIT_KEY}" },
  servers: {
    wiki: { url: "${WIKI}", headers: { Authorization: "Bearer ${TOKEN}" }, required: true, timeout: "${WAIT}" },
    db: { command: "db", env: { PASSWORD: "${secret:db}" }, ...more },
  },
  policy: {
    rules: [{ name: "no-drop", effect: "deny", tools: ["db/drop"] }],
    tests: [{ tool: "db/drop", as: "key:ci", expect: expected }],
    approvals: { webhook: "${HOOK}" },
  },
});

test("check --no-secrets passes a config whose secrets are all missing, and names them", async () => {
  const sandbox = new Sandbox(team("deny"));
  expect((await sandbox.run("check")).status).toBe(2);
  const { status, stdout, stderr } = await sandbox.run("check", "--no-secrets");
  expect(status, stderr).toBe(0);
  expect(stdout).toMatch(/1 policy test passed.*Checked without .*CI_KEY.*secret:db/s);
});

test.each([
  [team("allow"), "expects allow"],
  [team("deny", { denyTool: ["x"] }), "is not a setting"],
  [team("deny", { timeout: "soon" }), "must be a number and a unit"],
  [team("deny", { args: ["${not a variable}"] }), "starts no"],
  [team("deny", { args: "${ARGS}" }), "must be a list"],
])("it still finds other faults: %#", async (config, why) => {
  const { status, stderr } = await new Sandbox(config).run("check", "--no-secrets");
  expect(status).not.toBe(0);
  expect(stderr).toContain(why);
});
