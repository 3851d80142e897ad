const EDITS_CONFIG = `The config's comments and layout stay, and running windows take up the change. A change that would
  keep the config from loading is refused.`;

/** Notes on the commands that set up clients and servers. */
export const setup: Record<string, string> = {
  init: `Reads the files that you name, or else each client's files for you and for the working folder, and changes none
    of them. An existing config is backed up and added to. Each server is then started once to cache its lists, and one
    that fails is only named. The exit status is 1 if no server was found, or if a damaged file was skipped.

    Name the file for the Inspector, for \`mcp.servers\` in VS Code's \`settings.json\`, and for a Claude Code plug-in.
    Then switch that plug-in off; its folder may change when it is updated. Variables that move a client's files, such
    as \`CLAUDE_CONFIG_DIR\` and \`CODEX_HOME\`, are followed. \`MANIFOLD_SYSTEM_DIR\` takes the place of \`/etc\`.

    - A repository's own servers are taken only if you agree, pass \`--yes\` or name the file. In a folder that Codex or
    Gemini CLI marks as untrusted, you must name it.
    - Duplicates merge, and the stricter tool lists win. A different server of the same name gets a number, and a long
    name gets a short \`prefix\`.
    - Secrets move to \`gateway.env\`. They are recognized by name and shape. OAuth settings are carried over, but logins
    are not.
    - A project's server gets \`projects\`, and its restrictions become rules on \`caller.project\`. For a config that
    \`serve\` is to run, take out \`projects\` and \`\${project}\`, and restate those rules.
    - Each local server gets a \`cwd\`, usually \`\${project}\` or \`\${project:-~}\`, so that none runs beside the
    secrets. It gets \`roots: client\` if its client tells servers which folders are open.
    - A server that is switched off gets \`disabled\`, and a denied tool goes into \`denyTools\`. Codex's approval modes
    \`prompt\` and \`writes\` become \`confirm\` rules, which hold for every client.

    A server stays in its client, with the reason, if its meaning cannot be kept: it has an unknown setting, VS Code's
    \`\${input:...}\`, a client's sandbox or a value in the client's secret store, a hook names it, or a rule for it
    depends on arguments or holds for only one agent. To move it, restate the rule as policy, take it out of the client,
    and run \`init\` again.

    \`init\` cannot see command-line flags, device management, Cursor's switches for single tools, or projects that
    neither Claude Code, Codex, VS Code nor Cursor has a record of. Run it in any such project before you install.`,

  install: `Adds an entry named \`manifold\`, and removes each server that the gateway starts the same way, restricts at
    least as much and offers wherever the client had it. Without a terminal, it needs \`--yes\`. It first compares those
    servers' tools with the new entry's, so run it in a project. If a tool is missing, nothing is changed and the exit
    status is 1. A tool that a setting hides, or a server that needs a login, only gets a note.

    - Allow and ask rules are copied to the tools' new names, except under \`discovery: search\`. VS Code, Claude Desktop
    and Windsurf may ask again about tools that you had allowed.
    - A server that is off in this client, or had to stay in it, is listed in the entry's \`MANIFOLD_WITHOUT\`, and this
    client's gateway runs without it.
    - The entry holds your \`PATH\` and the full paths of Node, Manifold and the config. Install again after you move or
    upgrade Node, or move Manifold. That keeps the entry's \`env\` and profile.
    - Variables that the config reads are passed on by name. Claude Desktop, Zed and the Inspector cannot do that, so put
    them in \`gateway.env\`, with \`envFile: gateway.env\` in the config.
    - Run it from a shell that has your proxy and CA variables. Except in Claude Code, opencode, Codex and Gemini CLI,
    their values are written into the entry, so install again when they change. A proxy's password is never written.
    - In Codex the entry is \`required\`, so a session does not start if the gateway cannot.
    - Backups are in the state folder, and hold the old secrets. \`--undo\` keeps the edits that you have made since.

    \`--url\` removes no server. An address with no path gets \`/mcp\`, and the entry is named \`manifold-team\` if
    \`manifold\` starts your own gateway. The entry refers to \`MANIFOLD_TOKEN\` if that is set, so the client needs the
    variable too; it needs https, except on this machine. Claude Desktop takes no URL, and Zed and the Inspector cannot
    read a variable: there, add the URL to your own config as a server.`,

  add: `${EDITS_CONFIG} A server that does not start stays in the config, and the exit status is 1.

    A command that seems to rely on the working folder, such as \`npm start\`, will always run there. Any other runs in
    each window's project. Which values are secrets is a guess, so check what \`add\` prints.

    With \`--openapi\`, the target is the API's address. Leave it out to take the document's first server.

    \`--from\` pins the version, shows the command and asks before it writes or runs anything. It takes the first npm,
    PyPI, OCI or NuGet package, or else the remote. Repeat \`--set\` for an argument that takes several values. Add the
    command yourself for a package that has no exact version, serves HTTP or is of another kind.`,

  remove: `${EDITS_CONFIG} If a rule or a profile names the server, take it out there first, or disable the server. Its
    secrets stay.`,

  secret: `Values go to the macOS Keychain, the Windows Credential Manager or the Secret Service on Linux. The first two
    are untested. Without a keychain, or with \`--file\` or \`MANIFOLD_KEYCHAIN=off\`, they go unencrypted to
    \`secrets.json\` in the state folder, which only you can read. All your configs share them. A missing secret keeps
    only its server down, and a change reaches running windows.

    A global install from a git URL lacks the keychain's library: run \`npm install --global @napi-rs/keyring\`.`,

  login: `Run it as the same user, and with the same \`MANIFOLD_STATE_DIR\`, as the gateway. When a server asks for more
    scopes, log in again. Some providers need a setting under the server's \`oauth\`:

    - If the metadata names another issuer, set \`issuer\` as the error prints it.
    - If the provider registers no clients, as with Entra ID, Cognito, Google and GitHub, set \`clientId\`, and
    \`redirectUri\` as you registered it.
    - If the login page refuses \`resource\`, as with Entra ID's \`AADSTS9010010\`, set \`resource: none\` and \`scopes\`.
    - If the server asks for a token for another address, such as \`api://APP\`, and you know it to be the same service,
    set \`resource\`.

    Under \`grant: token_exchange\`, \`lock\` and \`doctor\` read the server's lists with the gateway's own token. If that
    is refused or shows too few tools, log in, and they read as you. No caller is served with either token.`,

  logout: `
    When it returns, the gateways that share your state folder begin no more calls with the login. It names any that did not
    answer. Those, and replicas elsewhere after \`--as\`, notice by themselves in about a second.

    Without \`--as\`, the tokens are not revoked at the authorization server.`,
};
