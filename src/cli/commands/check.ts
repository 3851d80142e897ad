import { ConfigError } from "../../config/error.ts";
import { locateConfig } from "../../config/locate.ts";
import type { Config } from "../../config/types.ts";
import { damageAdvice, lockPath } from "../../features/lock/lock-file.ts";
import { runTests } from "../../policy/tests.ts";
import { loadStrictConfig, loadWithStandIns, takeSnapshot } from "../../runtime/config.ts";
import type { Finding } from "../../setup/doctor/finding.ts";
import { lockFindings } from "../../setup/doctor/lists.ts";
import { settingFindings } from "../../setup/doctor/settings.ts";
import { complain, count, EXIT, type Options, print, printJson } from "../output.ts";

export async function check(options: Options & { secrets?: boolean }): Promise<void> {
  try {
    const missing = options.secrets === false ? new Set<string>() : undefined;
    const snapshot = await takeSnapshot(await load(locateConfig(options.config, { workingFolder: true }), missing));
    const { config, policy } = snapshot;
    const damage = damageAdvice(config);
    if (damage) throw ConfigError.about(lockPath(config.path), damage);
    const servers = config.servers.map(({ name }) => name);
    const { failed, skipped } = runTests(config, policy);
    const tests = config.policy.tests.length - skipped.length;
    const findings = [
      ...lockFindings(config),
      ...settingFindings(snapshot),
      ...skipped.map((message): Finding => ({ level: "warning", message })),
    ];
    const errors = findings.filter(({ level }) => level === "error");
    const problems = [
      ...errors.map(({ message, fix }) => ({ line: 0, column: 0, message: [message, fix].join(" ").trim() })),
      ...failed,
    ];
    const ok = problems.length === 0;
    if (!ok) process.exitCode = EXIT.failed;
    const warnings = findings.filter(({ level }) => level === "warning").map(({ message, fix }) => ({ message, fix }));
    if (options.json)
      return printJson(
        JSON.stringify({
          ok,
          config: config.path,
          servers,
          tests,
          problems,
          warnings,
          missing: missing && [...missing],
        }),
      );
    for (const { message, fix } of warnings) complain(`warning: ${message}${fix ? `\n  ${fix}` : ""}`);
    if (!ok) complain(new ConfigError(config.path, problems).message);
    else {
      const parts = [`${count(servers.length, "server")}${servers.length ? ` (${servers.join(", ")})` : ""}`];
      if (policy.rules.length > 0) parts.push(count(policy.rules.length, "rule"));
      if (tests > 0) parts.push(`${count(tests, "policy test")} passed`);
      if (skipped.length > 0) parts.push(`${count(skipped.length, "policy test")} skipped`);
      print(`${config.path} is valid: ${parts.join(", ")}.`);
      if (missing?.size) print(`Checked without ${[...missing].join(", ")}.`);
    }
  } catch (error) {
    if (!options.json || !(error instanceof ConfigError)) throw error;
    printJson(JSON.stringify({ ok: false, problems: error.problems }));
    process.exitCode = EXIT.usage;
  }
}

/** A client's file that cannot be served as it is may still be imported. */
async function load(path: string, missing: Set<string> | undefined): Promise<Config> {
  try {
    return missing ? loadWithStandIns(path, missing) : loadStrictConfig(path);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    if (!(await import("../../setup/clients/client-file.ts")).isClientFile(path)) throw error;
    const message = `looks like a client's own file. \`manifold init ${path}\` turns it into a config for the gateway.`;
    // TOML read as YAML has problems that mean nothing.
    const problems = /\.toml$/i.test(path) ? [] : error.problems;
    throw new ConfigError(error.file, [...problems, { line: 0, column: 0, message }], error.files);
  }
}
