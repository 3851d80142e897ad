import { hash } from "node:crypto";
import { join } from "node:path";
import { mapInSlices, soon } from "../../json/pieces.ts";
import { messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { RecentMap } from "../../util/recent-map.ts";
import { withTimeout } from "../../util/timeout.ts";
import type { Embedder } from "./embedders/embedder.ts";
import type { Searchable } from "./ranking/fields.ts";
import { MAX_QUERY_CHARACTERS } from "./ranking/index.ts";
import { inEnglish } from "./ranking/lexicon.ts";
import { words } from "./ranking/words.ts";
import type { ModelSettings } from "./settings.ts";
import { readVectors, writeVectors } from "./vector-file.ts";

const MAX_VECTORS = 50_000;
/** A tool's first sentences say what it is for. */
const MAX_CHARACTERS = 300;
/** Enough to load a local model. A search that has waited this long goes by words alone. */
const QUERY_WAIT_MS = 1500;
const RETRY_MS = 30_000;

type Found = readonly (Float32Array | undefined)[];

interface Text {
  key: string;
  text: string;
}

/** The tools' vectors under one model. They are made in the background, and kept on disk by their text's hash. */
export class Vectors {
  /** Resolves when nothing is left to index, or indexing has failed. */
  private indexed: Promise<void>;
  private readonly loaded: Promise<void>;
  private readonly vectors = new RecentMap<Float32Array>(MAX_VECTORS);
  private readonly texts = new WeakMap<Searchable, Text>();
  /** The lists whose vectors are all known, so that a search need not look each up again. */
  private complete = new WeakMap<readonly Searchable[], Found>();
  private readonly wanted = new Map<string, string>();
  private embedder: Promise<Embedder> | undefined;
  private failedAt = Number.NEGATIVE_INFINITY;
  private isIndexing = false;
  private closed = false;
  private readonly path: string;
  readonly settings: ModelSettings;
  private readonly stateDir: string;
  private readonly waitsForAll: boolean;

  /** A command cannot search again later, so it `waitsForAll`: the model and every vector. */
  constructor(settings: ModelSettings, stateDir: string, waitsForAll = false) {
    this.waitsForAll = waitsForAll;
    this.settings = settings;
    this.stateDir = stateDir;
    this.path = join(stateDir, "vectors", hash("sha256", JSON.stringify([settings.model, settings.url])).slice(0, 32));
    this.loaded = this.indexed = this.readStored();
  }

  /** Gives the vectors that are known, and begins to make the others. */
  async of(tools: readonly Searchable[]): Promise<Found> {
    const { complete } = this;
    const known = complete.get(tools);
    if (known) return known;
    await this.loaded;
    const found = await soon(
      mapInSlices(tools, (tool) => {
        const { key, text } = this.texts.getOrInsertComputed(tool, textOf);
        const vector = this.vectors.get(key);
        if (!vector && !this.isResting && this.wanted.size < MAX_VECTORS) this.wanted.set(key, text);
        return vector;
      }),
    );
    if (found.every(Boolean)) complete.set(tools, found);
    if (this.wanted.size > 0 && !this.isIndexing) {
      this.isIndexing = true;
      this.indexed = this.indexed.then(() => this.index());
    }
    return found;
  }

  /** Each tool's cosine with the query, or NaN while it has no vector. Nothing if the model cannot answer in time. */
  async similarities(query: string, tools: readonly Searchable[]): Promise<Float64Array | undefined> {
    if (this.waitsForAll) await this.of(tools).then(() => this.indexed);
    const vectors = await this.of(tools);
    if (!vectors.some(Boolean)) return undefined;
    const asked = this.embed([query.slice(0, MAX_QUERY_CHARACTERS)]);
    const [wanted] =
      (await withTimeout(asked, { milliseconds: this.waitsForAll ? Infinity : QUERY_WAIT_MS, message: false })) ?? [];
    return (
      wanted &&
      Float64Array.from(vectors, (vector) => (vector?.length === wanted.length ? dot(vector, wanted) : Number.NaN))
    );
  }

  async close(): Promise<void> {
    this.closed = true;
    (await this.embedder)?.close();
    await this.indexed;
  }

  private get isResting(): boolean {
    return this.closed || performance.now() - this.failedAt < RETRY_MS;
  }

  private async readStored(): Promise<void> {
    for (const [key, vector] of await readVectors(this.path)) this.vectors.set(key, vector);
  }

  private async index(): Promise<void> {
    let isChanged = false;
    while (this.wanted.size > 0 && !this.isResting) {
      const batch = [...this.wanted.entries().take((await this.open()).batchSize)];
      const made = await this.embed(batch.map(([, text]) => text));
      for (const [at, [key]] of batch.entries()) {
        if (made) this.vectors.set(key, made[at] as Float32Array);
        this.wanted.delete(key);
      }
      isChanged ||= made !== undefined;
    }
    this.wanted.clear();
    this.isIndexing = false;
    if (isChanged)
      await writeVectors(this.path, this.vectors).catch((error) =>
        log.warn(`Cannot cache vectors: ${messageOf(error)}`),
      );
  }

  /** Never rejects. */
  private async embed(texts: string[]): Promise<Float32Array[] | undefined> {
    if (this.isResting) return undefined;
    const embedder = await this.open();
    try {
      const vectors = (await embedder.embed(texts)).map(normalized);
      // A name may come to stand for another model, whose vectors cannot be compared with the earlier ones.
      if (vectors[0]?.length !== this.vectors.values().next().value?.length) {
        this.vectors.clear();
        this.complete = new WeakMap();
      }
      return vectors;
    } catch (error) {
      if (!this.isResting) log.warn(`search.model cannot be used, so searches go by words alone. ${messageOf(error)}`);
      this.failedAt = performance.now();
      this.embedder = undefined;
      embedder.close();
      return undefined;
    }
  }

  private open(): Promise<Embedder> {
    const { model, url, headers } = this.settings;
    this.embedder ??= url
      ? import("./embedders/endpoint.ts").then(({ endpointEmbedder }) => endpointEmbedder(model, url, headers))
      : import("./embedders/local.ts").then(({ localEmbedder }) => localEmbedder(model, join(this.stateDir, "models")));
    return this.embedder;
  }
}

/** The server is left out, since its description would make all its tools alike. */
function textOf({ name, definition }: Searchable): Text {
  const description = inEnglish(definition.get("description")?.string?.slice(0, MAX_CHARACTERS) ?? "");
  const text = `${words(name.slice(0, MAX_CHARACTERS)).join(" ")}. ${description}`.toWellFormed();
  return { key: hash("sha256", text, "base64url").slice(0, 22), text };
}

function normalized(given: ArrayLike<number>): Float32Array {
  const vector = Float32Array.from(given);
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((each) => each / length);
}

function dot(one: Float32Array, other: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < one.length; at++) sum += (one[at] as number) * (other[at] as number);
  return sum;
}
