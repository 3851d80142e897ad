/** Notes on the commands that watch gateways and read the audit log. */
export const operations: Record<string, string> = {
  serve: `
    Reloading, under \`stdio\` too: a change to the config, an \`envFile\` or a file that holds a secret is taken up, as is
    SIGHUP. Variables keep their values from the start. A file is read once it has stayed the same for 150 ms, so a
    program that writes slowly should write another file and rename it.
    - A server whose launch settings changed is restarted, and a removed one is stopped. Open calls finish on the old process.
    - Allow and deny lists apply at once, also to waiting calls and subscriptions.
    - What a removed or changed key opened ends.
    - These wait for the next start: \`http.host\`, \`http.port\`, \`http.trustProxy\`, turning TLS on or off, \`audit.dir\`,
    \`audit.hmacKey\`, \`audit.stdout\`, \`cluster.redis\` and \`cluster.advertise\`.
    - A file that is invalid or fails a policy test is refused. The keys, groups, admins, approvers and \`auth.oidc\` that it
    removes are still revoked, unless its \`auth\` cannot be read.

    Stopping: on SIGTERM, SIGINT or a closed terminal (unless under \`nohup\` or disowned), open calls get \`limits.drain\`
    to finish. A second signal ends the wait. Calls that still wait for a person are denied. Each server's stdin is
    closed, and its process group gets SIGTERM within 1 s and SIGKILL 2 s later.

    Tracing, under \`stdio\` and \`call\` too, is turned on by \`OTEL_EXPORTER_OTLP_ENDPOINT\`. The other standard \`OTEL_*\`
    variables apply, and servers do not inherit them. The protocol is \`http/protobuf\` or \`http/json\`. Spans follow the MCP
    semantic conventions, and add \`manifold.server\`, \`manifold.caller\`, \`manifold.outcome\` and \`manifold.reason\`.
    Lists, handshakes and failed logins are not traced. Spans that the collector does not take are dropped.`,

  dashboard: `
    It listens on 127.0.0.1, and shows all your running and past gateways, or with \`-c\` those of one config. The page
    at \`/\` of \`serve\` shows that config's runs, and all running replicas. Neither can change the config.

    A link signs you in as \`operator\`, once, within 15 minutes. A session is shared by the browser's tabs. It ends after
    12 hours, with the process that issued it, or when its holder is no longer an admin or approver. One from the hosted
    sign-in also ends after ten idle minutes.

    Activity's filters match whole names, with \`*\` for any text, while its search matches any part of a record. It says
    how far back it looked. The chain is verified in the background, a keyed one with the key in a running gateway's
    config or in \`-c\`. For proof, use \`manifold audit verify\`.`,

  status: `
    It covers all your gateways, or with \`-c\` those of one config. A server is in one of these states:
    - \`idle\`: not running.
    - \`starting\`: calls wait for up to \`startTimeout\`.
    - \`ready\`: connected.
    - \`restarting\`: lost, and retried after pauses that grow to 30 s. Calls wait for up to \`limits.restartWait\`.
    - \`failed\`: it could not start, or failed five times in a row, and has not started since. Its tools stay listed.

    The exit status is 1 for a server that is down (even for one caller), a damaged lock, a broken audit chain, an audit
    log that cannot be written, Redis being down, or a gateway that does not answer. Held tools, waiting calls, a refused
    reload, differing replicas, a restriction without effect and an unchecked chain are listed, and leave it at 0. The
    chain's check gets 2 seconds, and takes \`audit.hmacKey\` from the running gateways' configs, or from \`-c\`.

    A remote server with no open stream is pinged when \`status\` or the dashboard looks, at most every 5 s. It is down if it
    cannot be reached; an error status shows only at its next call.`,

  logs: `
    Configured secrets and recognized credentials are masked; other private text is not. Lines are cut at 1,000
    characters and kept for seven days, in at most 8 MiB for a server and 64 MiB in all.`,

  stats: `
    \`FAILED\` is the sum of tool errors, timeouts and crashes, which include calls to a server that is down. Denials
    include limits, approvals not given and unknown names. Percentiles are within 5%, over the calls that ran, without
    waits for a person.

    History goes back 30 days: in steps of 5 seconds for the last hour, 5 minutes for two days, and then an hour. Where
    over 120 tools or callers are active in one step, the less notable count as \`(other)\`. A gateway that is killed
    loses its latest counts.`,

  "audit query": `
    It does not check the chain, and with a filter it reports damage only in the lines that it parses. \`--who\` matches
    approvers too. \`--tool\` takes the server's own name for a tool, not one that the config gives it.

    For \`--arguments\`, spacing, escapes and key order do not matter, but \`1.0\` is not \`1\`. For a resource, give
    \`{"uri": …}\`. It needs the secret that keyed the digest (\`audit.hmacKey\`, or else the gateway's secret), and exits
    with 1 if that is missing. \`--csv\` puts a \`'\` before what could start a formula.`,

  "audit tail": "A result is a row of its own. It does not check the chain.",

  "audit replay": `
    It puts each recorded call to the config's lists and rules, with the call's own time, groups and email, and starts
    no server. For each rule, it counts the calls that would get another effect, those that it cannot judge, and those
    that an \`observe\` rule matches.

    A call cannot be judged if the rule reads what its record lacks: a token's claims, annotations that no rule read
    then, or a value that was masked, cut or not recorded (see \`audit.arguments\`). Marks are worked out again from the
    whole log. A past call is taken to get any consent that it would now need. \`within\` and \`touches\` look at today's
    disk.`,

  "audit verify": `
    It names the first bad line of each file and any missing part, and then exits with 1. A folder without records fails
    too. An unfinished last line, as a crash leaves it, is only a note. It ends by saying what it could not prove. With
    \`--dir\`, the key still comes from your config.`,

  "audit checkpoint": "It verifies as it goes. On a damaged or empty log, it pins what holds and exits with 1.",
};
