/** The first of these variables that is set. To OpenTelemetry, an empty one is unset. */
export function firstVariable(...names: string[]): { name: string; value: string } | undefined {
  return names.map((name) => ({ name, value: process.env[name]?.trim() ?? "" })).find(({ value }) => value);
}

export function otlpVariable(signal: "TRACES" | "LOGS", setting: string): ReturnType<typeof firstVariable> {
  return firstVariable(`OTEL_EXPORTER_OTLP_${signal}_${setting}`, `OTEL_EXPORTER_OTLP_${setting}`);
}
