import { parse } from "yaml";
import type { View } from "../../gateway/view.ts";
import { Json } from "../../json/json.ts";
import { amend, arrayOf, quote, withMembers } from "../../json/splice.ts";
import { excerpt } from "../../json/strings.ts";
import { bytesOf, digestOf, filesOf } from "../../protocol/skills.ts";
import { log } from "../../telemetry/log.ts";
import type { Instance } from "../../upstream/pool/instance.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { withTimeout } from "../../util/timeout.ts";

const FILES_KEPT = 20_000;
const READS_AT_ONCE = 8;
const READ_TIMEOUT_MS = 5000;
/** After a read has had no answer, the server is left alone for this long, so that it holds up no list. */
const RETRY_MS = 30_000;
const DIGEST = /^sha256:[0-9a-f]{64}$/;
const FRONTMATTER = /^\uFEFF?---\r?\n(.*?)^---[\t ]*\r?$/ms;

/** A file as a client will read it. */
interface Redacted {
  digest: string;
  size: number;
  /** Its frontmatter as JSON, if it has any. `null` if that is no YAML. */
  frontmatter: string | null | undefined;
}

/**
 * A client checks each file against the skill's digest, and its `SKILL.md` against the skill's frontmatter. So where
 * redaction will change a file, the skill must describe the changed one. Finding out takes one read of each version.
 */
export class RedactedFiles {
  /** By the server's digest, which the bytes have been checked against. `undefined` for a file that stays as it is. */
  private readonly known = new RecentMap<Redacted | undefined>(FILES_KEPT);
  private readonly retryAt = new WeakMap<Instance, number>();
  private readonly lanes = new WeakMap<Instance, Promise<unknown>[]>();

  /** Nothing if the skill cannot be described. A file is left out if it is hidden, or if redaction changes its URI. */
  async skill(view: View, instance: Instance, given: Json): Promise<Json | undefined> {
    const { server } = instance;
    const uri = uriOf(given);
    const files = filesOf(given).filter((file) => view.allowsResource(server.config.name, uriOf(file)));
    const changes = await Promise.all(files.map((file) => this.file(instance, file)));
    const frontmatter = changes[files.findIndex((file) => uriOf(file) === uri)]?.frontmatter;
    // The server's entry may say more than its files do.
    const skill = server.redacted(amend(given, { frontmatter: frontmatter ?? given.get("frontmatter") }));
    if (frontmatter === null || uriOf(skill) !== uri) {
      const why = "redaction changes its URI, or leaves its frontmatter unreadable";
      log.warn(`Left the skill ${excerpt(server.scrub(uri))} out: ${why}.`, { server: server.config.name });
      return undefined;
    }
    const described = files.flatMap((file, at) => {
      const [clean, changed] = [server.redacted(file), changes[at]];
      const digest = changed?.digest ?? DIGEST.exec(file.get("digest")?.string ?? "")?.[0];
      if (uriOf(clean) !== uriOf(file) || !digest) return [];
      return [withMembers(clean, { digest: quote(digest), size: changed ? String(changed.size) : clean.get("size") })];
    });
    return given.get("resources")?.isArray ? amend(skill, { resources: arrayOf(described) }) : skill;
  }

  private file(instance: Instance, file: Json): Promise<Redacted | undefined> | Redacted | undefined {
    const [uri, digest = ""] = [file.get("uri"), file.get("digest")?.string];
    if (!uri || this.known.has(digest)) return this.known.get(digest);
    const lanes = this.lanes.getOrInsert(instance, []);
    const turn = lanes.length < READS_AT_ONCE ? undefined : lanes.shift();
    const reading = Promise.resolve(turn).then(() => this.read(instance, uri, digest));
    lanes.push(reading.catch(() => {}));
    return reading;
  }

  /** A file that cannot be read now, or does not match, keeps the server's digest: the client finds that out itself. */
  private async read(instance: Instance, uri: Json, digest: string): Promise<Redacted | undefined> {
    if (this.known.has(digest)) return this.known.get(digest);
    const { server, supervisor } = instance;
    if (!supervisor.connection || performance.now() < (this.retryAt.get(instance) ?? 0)) return undefined;
    const milliseconds = Math.min(READ_TIMEOUT_MS, server.config.timeout);
    const outcome = await withTimeout(supervisor.connection.send("resources/read", { uri }), {
      milliseconds,
      message: false,
    });
    if (!outcome || outcome.kind === "failed") this.retryAt.set(instance, performance.now() + RETRY_MS);
    if (outcome?.kind !== "complete") return undefined;
    const bytesIn = (result: Json): Buffer => bytesOf(result.get("contents")?.each().next().value ?? Json.of({}));
    if (digestOf(bytesIn(outcome.result)) !== digest) return undefined;
    await server.prepareRedacted(outcome.result);
    const bytes = bytesIn(server.redacted(outcome.result));
    const shown = digestOf(bytes);
    const changed =
      shown === digest ? undefined : { digest: shown, size: bytes.length, frontmatter: frontmatterOf(bytes) };
    this.known.set(digest, changed);
    return changed;
  }
}

const uriOf = (holder: Json): string => holder.get("uri")?.string ?? "";

/** More than any skill has, and little enough to parse while other calls wait. */
const MAX_FRONTMATTER_BYTES = 64 * 1024;

function frontmatterOf(file: Buffer): Redacted["frontmatter"] {
  const found = FRONTMATTER.exec(file.toString("utf8", 0, MAX_FRONTMATTER_BYTES));
  try {
    return found?.index === 0 ? JSON.stringify(parse(found[1] ?? "", { logLevel: "error" })) : undefined;
  } catch {
    return null;
  }
}
