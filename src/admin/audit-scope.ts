import { type Header, listSeries, type Part, readHeader } from "../audit/parts.ts";
import { MAX_REMEMBERED } from "../audit/reader.ts";
import { bounded } from "../audit/records.ts";
import { RecentMap } from "../util/recent-map.ts";

export interface AuditSource {
  dirs(): Promise<string[]>;
  /** Configs can share a folder, and one's admins may not read another's calls. Without it, every config. */
  config?: string;
  hmacKey?: string[];
}

/** The part of the audit log that one dashboard shows. */
export class AuditScope {
  private readonly headers = new RecentMap<Header>(MAX_REMEMBERED);
  readonly source: AuditSource;

  constructor(source: AuditSource) {
    this.source = source;
  }

  /** `wanted` gets no header for a series whose first line is damaged, or is still being written. */
  async series(wanted: (header: Header | undefined) => boolean): Promise<Map<string, Part[]>> {
    const { dirs, config } = this.source;
    const found = new Map<string, Part[]>();
    for (const dir of new Set(await dirs())) {
      for (const [series, parts] of await listSeries(dir)) {
        const header = this.headers.get(series) ?? (await readHeader(parts[0] as Part));
        if (header && !this.headers.has(series)) this.headers.set(series, header);
        const foreign = config !== undefined && header !== undefined && header.configPath !== bounded(config);
        if (!foreign && wanted(header)) found.set(series, parts);
      }
    }
    return found;
  }
}
