/** Tells one window from another, as `CLIENT in PROJECT`. Empty under `serve`. The client chose its name: show it as text. */
export function windowLabel({ client, project }: { client?: string; project?: string }): string {
  return [client, project && `in ${project}`].filter(Boolean).join(" ");
}
