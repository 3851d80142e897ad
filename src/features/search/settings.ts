import { existsSync } from "node:fs";
import * as z from "zod";
import type { Settings } from "../../config/load.ts";
import { checkTargets } from "../../config/policy.ts";
import type { Parsed } from "../../config/schema/extensions.ts";
import { target } from "../../config/schema/policy.ts";
import { headersSchema } from "../../config/schema/server.ts";
import { duration, integer, nonEmptyText, size, webUrl } from "../../config/schema/values.ts";

const discovery = z.enum(["list", "search", "code"]);
const alwaysList = z
  .array(target)
  .optional()
  .describe(
    "`SERVER/NAME` patterns of the tools that stay listed in search or code mode. List a tool here if it has " +
      "an MCP App, or if a proxy must see its name.",
  );

const model = z.strictObject({
  model: nonEmptyText.describe(
    "A model's name on the Hugging Face hub, or a folder with ONNX weights. With `url`, its name there. A hub " +
      "model is downloaded to `models/` in the state folder. A local model runs in its own process, and needs " +
      "`@huggingface/transformers` installed beside Manifold. Its tokens' vectors are averaged, which suits the " +
      "MiniLM, MPNet and E5 families. Serve a model that pools in another way through `url`. A Chinese description reaches the " +
      "model as the English words that a built-in glossary has for it.",
  ),
  url: webUrl
    .optional()
    .describe(
      "An OpenAI-compatible embeddings endpoint, in place of a local model. An example is " +
        "`http://localhost:11434/v1`. It is sent each query, and the tools' names and descriptions.",
    ),
  headers: headersSchema.default({}).describe("HTTP headers sent to that endpoint."),
});
export type ModelSettings = z.output<typeof model>;

const file = {
  discovery: discovery
    .default("list")
    .describe(
      "Whether tools are listed, found by searching, or also called from scripts. `search` lists " +
        "`search_tools`, `call_tool` and `call_read_only_tool`; `code` lists `search_tools` and `run_code`. Tools " +
        "can still be called by name. A search returns 5 tools, or up to 50 with `limit`, and finds only what the " +
        "caller may use. Its description names the servers, with their `description`, in at most 2,000 bytes. " +
        "Ranking is local BM25F with stemming and near spellings, over the first 1,000 characters and 48 words of " +
        "a query and 2,000 characters of each field. Its synonyms and Chinese glossary are model-written, and " +
        "cover common words only. A script has up to 16 calls open. Those still open when it ends are cancelled, " +
        "and those already made are not undone. It reads whole results, with integers past 2^53 as `BigInt`. Its " +
        "answer is cut at the smallest `maxResultSize` among the tools that it called.",
    ),
  alwaysList,
  search: model
    .optional()
    .describe(
      "An embedding model, to search by meaning as well as by words. Vectors are made in the background and " +
        "cached in the state folder. A search uses those that exist, and waits at most 1.5 s for the query's own. " +
        "If the model fails, searches go by words alone until it is tried again after 30 s.",
    ),
};
const profile = { discovery: discovery.optional().describe("Replaces the top-level `discovery`."), alwaysList };

const limits = {
  scriptTime: duration
    .prefault("5s")
    .describe("How much CPU time a script may use. Waiting for tools or people does not count."),
  scriptMemory: size
    .prefault("128MiB")
    .describe("The most memory of one script. The engine gives at least 10 MiB and at most 2 GiB."),
  scriptCalls: integer(1).default(10_000).describe("The most tool calls of one script."),
  scripts: integer(1)
    .default(16)
    .describe(
      "The most scripts running at once, each on a thread, including those that wait for a tool. Others wait " +
        "their turn.",
    ),
  scriptsPerCaller: integer(1).default(4).describe("The most scripts running at once for one caller."),
};

declare module "../../config/types.ts" {
  interface Limits extends Parsed<typeof limits> {}
  interface Config extends Parsed<typeof file> {}
  interface ProfileConfig extends Parsed<typeof profile> {}
}

export const settings: Settings = {
  file,
  profile,
  limits,
  read(config, section) {
    const { search } = config;
    const folder = search && !search.url && section.source.resolve(search.model);
    if (search && folder && existsSync(folder)) search.model = folder;
    else if (search && folder && !/^\w[\w.-]*(\/[\w.-]+)?$/.test(search.model))
      section.report(["search", "model"], "is neither a folder nor a name such as Xenova/all-MiniLM-L6-v2.");
    checkTargets(section, ["alwaysList"], config.alwaysList);
    for (const [name, own] of config.profiles) checkTargets(section, ["profiles", name, "alwaysList"], own.alwaysList);
  },
};
