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
  .describe("SERVER/NAME patterns of the tools that stay listed in search or code mode.");

const model = z.strictObject({
  model: nonEmptyText.describe("A model's name on the Hugging Face hub, or its folder. With url, its name there."),
  url: webUrl.optional().describe("An OpenAI-compatible embeddings endpoint, in place of a local model."),
  headers: headersSchema.default({}).describe("HTTP headers sent to that endpoint."),
});
export type ModelSettings = z.output<typeof model>;

const file = {
  discovery: discovery
    .default("list")
    .describe("Whether tools are listed, found by searching, or also called from scripts."),
  alwaysList,
  search: model.optional().describe("An embedding model, to search by meaning as well as by words."),
};
const profile = { discovery: discovery.optional().describe("Replaces the top-level discovery."), alwaysList };

const limits = {
  scriptTime: duration.prefault("5s").describe("How long a script may compute. Waiting for tools does not count."),
  scriptMemory: size.prefault("128MiB").describe("The most memory of one script."),
  scriptCalls: integer(1).default(10_000).describe("The most tool calls of one script."),
  scripts: integer(1).default(16).describe("The most scripts running at once, each on a thread. Others wait."),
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
