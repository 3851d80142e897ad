import { parse } from "yaml";
import { Json } from "../../json/json.ts";
import { amend, arrayOf, quote, withMembers } from "../../json/splice.ts";
import { excerpt } from "../../json/strings.ts";
import { bytesOf, digestOf, filesOf } from "../../protocol/skills.ts";
import { log } from "../../telemetry/log.ts";
import type { Instance } from "../../upstream/pool/instance.ts";
import { RecentMap } from "../../util/recent-map.ts";

const FILES_KEPT = 20_000;
const READS_AT_ONCE = 8;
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
  private readonly lanes = new WeakMap<Instance, Promise<unknown>[]>();

  /** Nothing if the skill cannot be described. */
  async skill(instance: Instance, given: Json): Promise<Json | undefined> {
    const uri = given.get("uri")?.string;
    const files = filesOf(given);
    const changes = await Promise.all(files.map((file) => this.file(instance, file)));
    const frontmatter = changes[files.findIndex((file) => file.get("uri")?.string === uri)]?.frontmatter;
    const { server } = instance;
    if (frontmatter === null) {
      const why = "redaction leaves its frontmatter unreadable. Quote the value that is hidden";
      log.warn(`Left the skill ${excerpt(server.scrub(uri ?? ""))} out: ${why}.`, { server: server.config.name });
      return undefined;
    }
    const described = files.map((file, at) => {
      const changed = changes[at];
      return changed ? withMembers(file, { digest: quote(changed.digest), size: String(changed.size) }) : file;
    });
    const skill = amend(given, {
      frontmatter: frontmatter ?? given.get("frontmatter"),
      resources: files.length > 0 ? arrayOf(described) : given.get("resources"),
    });
    // The server's entry may say more than its file does.
    return amend(server.redacted(skill), { resources: skill.get("resources") });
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
  private async read({ server, supervisor }: Instance, uri: Json, digest: string): Promise<Redacted | undefined> {
    if (this.known.has(digest)) return this.known.get(digest);
    const outcome = await supervisor.connection?.send("resources/read", { uri });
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
