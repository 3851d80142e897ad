import { Chain, hashingFor, hashingsFor } from "../audit/chain.ts";
import { fieldText, firstLine, listSeries, type Part, parseHeader } from "../audit/parts.ts";
import { MAX_REMEMBERED } from "../audit/reader.ts";
import { bounded } from "../audit/records.ts";
import { RecentMap } from "../util/recent-map.ts";

export interface AuditSource {
  dirs(): Promise<string[]>;
  /** Configs can share a folder, and one's admins may not read another's calls. Without it, every config. */
  config?: string;
  hmacKey?: string[];
  /** For folders of several configs: the keys of one that `dirs` gave, in place of `hmacKey`. */
  keysOf?(dir: string): string[] | undefined;
}

/** The part of the audit log that one dashboard shows. */
export class AuditScope {
  private readonly shown = new RecentMap<boolean>(MAX_REMEMBERED);
  private readonly source: AuditSource;

  constructor(source: AuditSource) {
    this.source = source;
  }

  async series(): Promise<Map<string, Part[]>> {
    const found = new Map<string, Part[]>();
    for (const dir of new Set(await this.source.dirs())) {
      for (const [series, parts] of await listSeries(dir)) {
        if (this.shown.get(series) ?? (await this.isShown(parts[0] as Part))) found.set(series, parts);
      }
    }
    return found;
  }

  /** A header that was edited is not believed, or an edit could hide a run. */
  private async isShown(part: Part): Promise<boolean> {
    const { config, hmacKey } = this.source;
    if (config === undefined) return true;
    const line = await firstLine(part);
    if (line === undefined) return false;
    const header = parseHeader(line);
    if (!header) return true;
    const hashing = [...hashingsFor(hmacKey), hashingFor(undefined)].find(({ keyId }) => keyId === header.keyId);
    if (hashing && !new Chain(fieldText(header.previous), hashing.digest).check(line)) return true;
    const isOwn = header.configPath === bounded(config);
    this.shown.set(part.series, isOwn);
    return isOwn;
  }
}
