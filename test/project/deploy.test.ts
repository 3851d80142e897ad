import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseEnv } from "node:util";
import { describe, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { Sandbox, temporaryFolder } from "../support/index.ts";

const deployed = (name: string) => fileURLToPath(new URL(`../../deploy/${name}`, import.meta.url));
const read = (name: string) => readFileSync(deployed(name), "utf8");
const compose = parse(read("compose/compose.yaml"), { merge: true });
const pod = parseAllDocuments(read("kubernetes/manifold.yaml"))[0]?.toJS().spec.template.spec;

function makeEnv(dir = temporaryFolder()) {
  cpSync(deployed("compose/make-env.sh"), join(dir, "make-env.sh"));
  execFileSync("sh", [join(dir, "make-env.sh")]);
  return parseEnv(readFileSync(join(dir, ".env"), "utf8")) as Record<string, string>;
}

describe.each([
  {
    config: "compose/config/gateway.yaml",
    given: { HOSTNAME: "3f2a9c1b7d4e", PUBLIC_URL: "http://localhost:8931" },
    grace: Number.parseInt(compose.services.manifold.stop_grace_period, 10),
  },
  {
    config: "kubernetes/gateway.yaml",
    given: { POD_IP: "127.0.0.1" },
    grace: pod.terminationGracePeriodSeconds - Number(pod.containers[0].lifecycle.preStop.exec.command[1]),
  },
])("$config", ({ config, given, grace }) => {
  const check = (secrets: object) =>
    new Sandbox(undefined, { ...secrets, ...given } as Record<string, string>).run("check", "-c", deployed(config));

  test("is valid with generated secrets", async () => {
    const { status, stderr } = await check(makeEnv());
    expect(status, stderr).toBe(0);
  });

  test("has no default for any secret", async () => {
    const { status, stderr } = await check({});
    expect(status).toBe(2);
    for (const name of Object.keys(makeEnv())) if (!name.startsWith("GRAFANA")) expect(stderr).toContain(name);
  });

  test("drains, and stops its servers, before it would be killed", () => {
    expect(Number.parseInt(parse(read(config)).limits.drain, 10) + 3).toBeLessThan(grace);
  });
});

test("Compose demands every secret, and passes on each variable that the config reads", () => {
  const demanded = [...read("compose/compose.yaml").matchAll(/\$\{(\w+):\?/g)].map(([, name]) => name);
  expect(new Set(demanded)).toEqual(new Set(Object.keys(makeEnv())));
  const passed = ["HOSTNAME", ...Object.keys(compose.services.manifold.environment)];
  for (const [, name] of read("compose/config/gateway.yaml").matchAll(/\$\{(\w+)/g)) expect(passed).toContain(name);
});

test("each Redis works in a folder that is on a lasting volume", () => {
  const { working_dir, volumes } = compose.services.redis;
  expect(volumes).toEqual([`redis:${working_dir}`]);
  expect(compose.volumes).toHaveProperty("redis");
  const [redis, claim] = parseAllDocuments(read("kubernetes/redis.yaml")).map((each) => each.toJS());
  const { containers, volumes: podVolumes } = redis.spec.template.spec;
  expect(containers[0].volumeMounts).toEqual([{ name: podVolumes[0].name, mountPath: containers[0].workingDir }]);
  expect(claim).toMatchObject({
    kind: "PersistentVolumeClaim",
    metadata: { name: podVolumes[0].persistentVolumeClaim.claimName },
  });
});

test("generated secrets are private, and are never overwritten", () => {
  const dir = temporaryFolder();
  const { AUDIT_KEY = "" } = makeEnv(dir);
  expect(AUDIT_KEY).toMatch(/^[\da-f]{64}$/);
  expect(statSync(join(dir, ".env")).mode & 0o777).toBe(0o600);
  expect(spawnSync("sh", [join(dir, "make-env.sh")]).status).not.toBe(0);
  expect(readFileSync(join(dir, ".env"), "utf8")).toContain(AUDIT_KEY);
});
