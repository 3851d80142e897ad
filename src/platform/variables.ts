// Windows ignores the case of an environment variable's name. `process.env` does so too, but a copy of it does not.

type Variables<Value> = Readonly<Record<string, Value>>;

function folded(name: string, platform: NodeJS.Platform): string {
  return platform === "win32" ? name.toUpperCase() : name;
}

export function variableIn(
  env: Variables<string | undefined>,
  name: string,
  platform = process.platform,
): string | undefined {
  if (Object.hasOwn(env, name)) return env[name];
  const wanted = folded(name, platform);
  return Object.entries(env).find(([other]) => folded(other, platform) === wanted)?.[1];
}

/** Later ones win, and one spelling of each name is left: of two, Node would hand a child the one that sorts first. */
export function mergeVariables<Value>(
  layers: readonly (Variables<Value> | undefined)[],
  platform = process.platform,
): Record<string, Value> {
  const entries = layers.flatMap((layer) => Object.entries(layer ?? {}));
  return Object.fromEntries(new Map(entries.map((entry) => [folded(entry[0], platform), entry])).values());
}
