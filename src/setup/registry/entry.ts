// Turns a server.json into an entry for the config.
import { UsageError } from "../../config/error.ts";
import { mappingOf } from "../../util/mapping.ts";
import { type Entry, listOf } from "../clients/dialects.ts";
import { literal } from "../clients/references.ts";
import type { Inputs } from "./inputs.ts";
import type { Argument, Input, Package, Remote, ServerJson } from "./server-json.ts";

interface Runner {
  command: string;
  options: string[];
  /** A plain name, and not an option, a path or a URL. */
  identifier: RegExp;
  /** The option that names another registry, and the registry that needs none. */
  registry?: [option: string, usual: string];
}

const NAME = /^\w[\w.-]*$/;
const DOCKER: Runner = { command: "docker", options: ["run", "-i", "--rm"], identifier: /^\w[\w./:@-]*$/ };
const RUNNERS = new Map(
  Object.entries<Runner>({
    npm: {
      command: "npx",
      options: ["-y"],
      identifier: /^(@\w[\w.-]*\/)?\w[\w.-]*$/,
      registry: ["--registry", "https://registry.npmjs.org"],
    },
    pypi: { command: "uvx", options: [], identifier: NAME, registry: ["--default-index", "https://pypi.org"] },
    nuget: { command: "dnx", options: ["--yes"], identifier: NAME, registry: ["--source", "https://api.nuget.org"] },
    oci: DOCKER,
    docker: DOCKER,
  }),
);

/** Not a range or a tag. To npm, `1.2` is a range. */
const EXACT_VERSION = /^v?\d(?!.*\.x(\.|$))[\w.+!-]*$/i;
const EXACT_NPM_VERSION = /^v?\d+\.\d+\.\d+([+-][\w.+-]+)?$/;

/** `own` has the user's `args`, `env` and `headers`. `via` is a package's type, or `remote`. */
export function entryFor(server: ServerJson, via: string | undefined, inputs: Inputs, own: Entry): Entry {
  const packages = server.packages.filter((each) => RUNNERS.has(each.registryType) && each.transport.type === "stdio");
  const found = packages.find(({ registryType }) => registryType === (via ?? registryType));
  const remote = server.remotes.find(({ type }) => type !== "sse") ?? server.remotes[0];
  const entry = found
    ? packageEntry(found, server, inputs, own)
    : remote && (via ?? "remote") === "remote" && remoteEntry(remote, inputs, own);
  if (entry) {
    inputs.check();
    return entry;
  }
  const usable = [...new Set(packages.map(({ registryType }) => registryType)), ...(remote ? ["remote"] : [])];
  if (usable.length > 0) throw new UsageError(`For ${server.name}, --via takes ${usable.join(" or ")}.`);
  const advice = "Install it yourself, and add its command or URL.";
  throw new UsageError(`${server.name} has no remote, and no npm, pypi, oci or nuget package on stdio. ${advice}`);
}

function remoteEntry({ type, url, variables, headers }: Remote, inputs: Inputs, own: Entry): Entry {
  return {
    ...own,
    url: inputs.text("url", { value: url, variables, isRequired: true }),
    ...(type === "sse" && { type }),
    headers: namedValues(headers, inputs, mappingOf(own.headers)),
  };
}

function packageEntry(from: Package, server: ServerJson, inputs: Inputs, own: Entry): Entry {
  const runner = RUNNERS.get(from.registryType) as Runner;
  const { command, options, registry } = runner;
  const { identifier, registryBaseUrl, runtimeHint } = from;
  if (!runner.identifier.test(identifier)) throw new UsageError(`${identifier} is not a package's name.`);
  if (runtimeHint && runtimeHint !== command && from.runtimeArguments.length > 0)
    throw new UsageError(`${server.name} has options for ${runtimeHint}, not ${command}. Add its command yourself.`);
  const pinned = runner === DOCKER ? pinnedImage(from, server) : pinnedPackage(from, server);
  const env = namedValues(from.environmentVariables, inputs, mappingOf(own.env));
  // Some publishers repeat the runner's own options, or the package without its version.
  const runtime = argumentsOf(from.runtimeArguments, inputs)
    .flatMap((words) => (words.every((word) => options.includes(word)) ? [] : words))
    .map((word) => (word === identifier || word.startsWith(`${identifier}@`) ? pinned : word));
  const elsewhere = registry && registryBaseUrl && URL.parse(registryBaseUrl)?.origin !== registry[1];
  const before = [
    ...options,
    ...(elsewhere ? [registry[0], literal(registryBaseUrl)] : []),
    ...(runner === DOCKER ? Object.keys(env).flatMap((name) => ["-e", literal(name)]) : []),
    ...runtime,
  ];
  const isSource = /^(--from|--package|-p)$/.test(runtime.at(-2) ?? "");
  const program = !runtime.includes(pinned) ? [pinned] : isSource && runtime.at(-1) === pinned ? [identifier] : [];
  const after = [...argumentsOf(from.packageArguments, inputs).flat(), ...listOf(own.args)];
  const separator = command === "dnx" && after.length > 0 ? ["--"] : [];
  return { command, ...own, args: [...before, ...program, ...separator, ...after], env };
}

function pinnedPackage({ identifier, registryType, version }: Package, server: ServerJson): string {
  const exact = version || server.version || "";
  if ((registryType === "npm" ? EXACT_NPM_VERSION : EXACT_VERSION).test(exact)) return `${identifier}@${exact}`;
  throw notPinned(identifier);
}

function pinnedImage({ identifier, version, registryBaseUrl }: Package, server: ServerJson): string {
  const host = URL.parse(registryBaseUrl ?? "")?.host;
  const image = (host && !/^[^/]*[.:][^/]*\//.test(identifier) ? `${host}/` : "") + identifier.replace(/:latest$/, "");
  if (/:[^/]+$/.test(image)) return image;
  const tag = version || (identifier.endsWith(":latest") ? "" : server.version);
  if (tag && tag !== "latest" && NAME.test(tag)) return `${image}:${tag}`;
  throw notPinned(identifier);
}

function notPinned(identifier: string): UsageError {
  return new UsageError(`The entry gives no exact version of ${identifier}. Choose one, and add its command yourself.`);
}

/** The words of each argument: its option, its value or both. */
function argumentsOf(args: Argument[], inputs: Inputs): string[][] {
  return args.flatMap((argument, index) => {
    const { type, name, valueHint, format, isRequired } = argument;
    const option = type !== "positional" && name ? literal(name) : undefined;
    const takesNoValue = [argument.value, argument.default, argument.description, valueHint, format].every((x) => !x);
    if (option && takesNoValue && !argument.isSecret && !argument.choices && (isRequired || name === "--rm"))
      return [[option]];
    const label = (option ? name : (valueHint ?? name)) ?? `arg${index + 1}`;
    return inputs.texts(label, argument).map((value) => {
      if (!option) return [value];
      if (value === "") return [option];
      if (option.endsWith("=")) return [option + value];
      if (format === "boolean") return value.toLowerCase() === "false" ? [] : [option];
      return [option, value];
    });
  });
}

/** The user's own values win, and make the publisher's inputs of those names unneeded. */
function namedValues(declared: (Input & { name: string })[], inputs: Inputs, own: Entry): Entry {
  const taken = new Set(Object.keys(own).map((name) => name.toLowerCase()));
  const values = declared
    .filter(({ name }) => !taken.has(name.toLowerCase()))
    .map((input) => [input.name, inputs.text(input.name, input)]);
  return { ...Object.fromEntries(values.filter(([, value]) => value !== undefined)), ...own };
}
