import type { GatewayProcess } from "./model.ts";

/** Tells one window from another, as `CLIENT in PROJECT`. Empty under `serve`. The client chose its name: show it as text. */
export function windowLabel({ client, project }: { client?: string; project?: string }): string {
  return [client, project && `in ${project}`].filter(Boolean).join(" ");
}

/** Names a process by what a person knows it by, if there are several to tell apart. */
export function labelAmong(processes: GatewayProcess[], id: string): string | undefined {
  const process = processes.find((one) => one.id === id);
  if (!process || processes.length < 2) return undefined;
  const { host, command, pid, config, startedAt } = process;
  const label = windowLabel(process);
  const alike = processes.filter((one) => one.host === host && one.command === command && windowLabel(one) === label);
  const twins = alike.filter((one) => one.config === config);
  // Replicas in containers all have the same pid.
  const name = `${processes.every((one) => one.host === host) ? command : host} ${pid}`;
  const started = twins.length > 1 && `started ${new Date(startedAt).toLocaleTimeString()}`;
  return [label, alike.length > twins.length && config, started, name].filter(Boolean).join(", ");
}
