const DECIDING = `A reason has at most 1,000 characters, and the caller sees it. Deciding a request that is already
  decided, or has expired, fails. One whose call was cancelled can still be decided, which applies if the call is repeated.`;

/** Notes on the commands for policy, approvals, marks and the lock. */
export const policy: Record<string, string> = {
  check: `It warns of a rule that names a key, user or group which the config cannot have. It fails if a restriction
    has a \`*\` in a key's or group's name, or names a tool that \`gateway.lock\` does not pin, and if the lock is damaged.`,

  explain: `The name is an exposed name, \`SERVER/NAME\`, a URI or \`SERVER/URI\`. Nothing is called, and the exit
    status is 1 for \`deny\`. \`--as\` defaults to \`local\`, and a key brings its groups.`,

  lock: `Pins each tool's whole definition, each server's instructions, each event type, and each skill with its files'
    digests. Prompts and other resources are not pinned. While the lock exists, whatever is new or changed is held back,
    and a damaged lock holds back everything. Changes to it need no restart. \`--check\` exits with 1 on a difference.

    Servers show different tools to different clients, so each is started several times, as clients with different
    capabilities. Every form is pinned, of denied tools too. A form shown only to some other client is held back until you
    add it to that tool's list in the file. A server that cannot be read keeps its pins, and the exit status is 1. A
    disabled or removed server loses them.

    The lock lies beside the config, so configs in one folder share it. If the config is a symbolic link, a lock beside
    the link applies, or else one beside the real file.`,

  approvals: `These commands reach every gateway process that uses your state folder on this host, and decide as
    \`operator\`. With \`--url\`, they decide as the admin or approver whose token is in \`MANIFOLD_TOKEN\`, who cannot
    decide their own call.`,
  "approvals approve": DECIDING,
  "approvals deny": DECIDING,

  "marks clear": `\`local\` clears your own windows. Clear a caller's marks only when its model's context is gone too.
    A marked call that is still open keeps its marks.`,
};
