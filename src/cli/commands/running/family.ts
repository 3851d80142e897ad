/** The commands that act on running gateways. */
export function addRunningCommands(): void {}
