/** The commands that change the config or its secrets. */
export function addEditCommands(): void {}
