/** Notes on the commands that serve a team and let callers in. */
export const access: Record<string, string> = {
  serve: `
    Without \`auth.keys\` or \`auth.oidc\`, it generates two tokens, for the callers \`key:client\` and \`key:admin\`, and keeps
    them in the state folder's \`tokens.json\`. It prints them, and a link to the dashboard, only to a terminal, because a
    file or a pipe may be a log. \`MANIFOLD_HIDE_SECRETS=1\` keeps them from a terminal too.

    With \`--json\` it prints \`url\` and \`tokensFile\`, and with \`--show-secrets\` also \`token\`, \`adminToken\` and \`dashboard\`.

    Once a config file has been served with keys or OIDC, it never admits the earlier tokens again. If you remove those
    settings, new tokens are generated for every config that shares the state folder.`,
  key: `
    The key is printed once and stored nowhere. Add the printed entry, which holds only its SHA-256, to \`auth.keys\`.
    To revoke the key, remove the entry.`,
  block: `
    It takes \`key:NAME\`, \`user:SUB\`, \`email:ADDRESS\` or \`group:NAME\`. Within a second, on every replica, the caller's
    sessions, streams, waiting approvals and server instances end, and each request gets 403, in the admin API too. A block
    lasts until \`unblock\`, through restarts and whatever the config says.

    The name is checked against the config, to catch typing slips. With \`auth.oidc\`, only keys can be checked, so compare a
    user, email or group with the audit log. \`--force\` skips the check: use it for a key that you have just removed, if a
    replica may still run the old config. If no gateway runs and the config's keys cannot be read, the block is made
    unchecked, with a warning.

    The command asks your running gateways, which audit the change. With none running, it writes to the config's Redis or
    else to the state folder, and leaves no audit record. A gateway that has never been able to read the list answers 503.

    Blocks follow a gateway to Redis, to another Redis and back, if it keeps its state folder and config path. It carries them
    over when it starts, so until then \`block\` does not list them and \`unblock\` cannot lift them. A block that was made in
    the state folder stays there even if you lift it in Redis, so it holds again after a move back. The log names it.

    To stop someone from a date, write a \`deny\` rule with \`when: 'now > timestamp("2027-06-30T17:00:00Z")'\`.`,
  login: `
    With \`--as\`, it links an account for that caller. Run it with the gateway's config, and with its state folder unless it
    has replicas. The browser comes back to loopback, and no audit record is written.

    A caller's own link wins over \`oauth.sharedWith\`, and gives them their own connection whatever \`isolation\` says. Two
    servers with the same \`url\` and \`oauth.clientId\` share a link. If the server wants another scope, or the provider
    refuses a refresh, the caller is offered the \`connect\` tool again.

    Replicas share linked accounts, but not a login made without \`--as\`. For those, prefer client credentials or token exchange.`,
};
