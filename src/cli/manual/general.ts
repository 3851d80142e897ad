/** Notes on the commands that check a config and try its tools. */
export const general: Record<string, string> = {
  demo: "With `-c`, it takes everything from that file but its servers and its lock.",

  check: `It starts no server. What is valid but probably not meant gets a warning, and the exit status stays 0. With
    \`--json\` it prints \`problems\` and \`warnings\`.

    It fails on a restriction that cannot apply. That is a deny list, a rate limit, a redaction, or a \`deny\`,
    \`confirm\` or \`approve\` rule, that:
    - names a tool which \`gateway.lock\` does not have, or names a tool by the new name that the config gives it;
    - is for a key or group that no key matches, with a \`*\` in the name or a name close to one that exists;
    - has a pattern written as \`/pattern/\`, in \`redactResults\`.

    A wildcard, or a name in \`defaults.denyTools\`, may rightly match nothing, so it gets a warning, and only if it is
    close to a tool's name. To restrict a tool that does not exist yet, write a wildcard, such as \`files/purge*\`.
    Without a lock, a running gateway reports such names once their server has listed its tools: in its log, in
    \`manifold status\` and on the dashboard.

    With \`--no-secrets\`, each missing variable, file or stored secret gets a stand-in and is named. All the rest is
    checked as usual.`,

  doctor: `It calls no tool. For each server it shows the protocol era, the time to start, and how many tools, prompts,
    resources and templates are left after the allow and deny lists and the lock. \`TOKENS\` estimates how much of a
    model's context those tools take if all are listed, at four bytes of JSON a token. Servers list more for clients
    that can do more, so each is started several times, and the counts are the highest.

    It fails on:
    - a server that does not start or list, with the cause and what to try;
    - an \`openapi\` server whose address does not answer one \`HEAD\` without credentials, or answers 502, 503 or 504;
    - a \`search.url\` that does not embed one word, or a local \`search.model\` whose library is not installed;
    - a pattern in \`denyTools\`, \`denyPrompts\` or a \`deny\` rule, or an exact name in another restriction, that
    matches nothing;
    - a rule that reads an argument which none of its tools or prompts has;
    - a damaged \`gateway.lock\`, or a restriction that fails \`manifold check\`.

    It warns of:
    - any other pattern that matches nothing, and all that \`manifold check\` warns of;
    - a definition that was left out, mended or held back by the lock, and a list that was cut short;
    - more tools than a client takes: 100 for Windsurf, 128 for VS Code;
    - an input schema over which Anthropic's or OpenAI's API refuses the whole request: one with \`oneOf\`, \`anyOf\`,
    \`allOf\`, \`enum\`, \`const\` or \`not\` at the top, or an argument with a name such as \`filter[name]\`.

    A pattern in \`defaults.denyTools\` need only match on one server, and a plain \`*\` always passes. Patterns for a
    server that is down or disabled are not judged. A resource pattern only ever gets a warning, since a server may
    serve resources that it does not list.`,

  call: `The arguments are a JSON object, \`{}\` if none is given. With \`-\` in their place they are read from stdin, and
    a confirmation then needs \`--yes\`. Ctrl-C cancels the call, which is audited as \`cancelled\` if its server has it.

    The result's text is printed with a line break after it. Redirected to a file, it is otherwise unchanged. On a
    terminal or in a pipe, CRLF becomes LF, and other control characters but tabs are escaped. For the exact text in a
    pipe, use \`--json\`.`,

  status: "A window is named by its client and project, which are `client` and `project` with `--json`.",

  restart: `It restarts the server in every window and \`serve\` of yours, or with \`-c\` in those of that config, and
    waits until it is up. Open calls finish on the old process. A window in which the server is idle is left alone, but
    \`serve\` starts it.

    The exit status is 1 if the server does not come up or a gateway does not answer, and 2 for an unknown name. With
    \`--json\`, each of \`processes\` has an \`outcome\`: \`restarted\`, \`idle\`, \`failed\` or \`unknown\`.`,

  logs: `It shows the lines of all windows, running or closed, in time order, or with \`-c\` those of that config. \`|\`
    marks the server's stderr, and \`*\` a remark of the gateway's. Control characters are escaped. \`--json\` prints an
    object a line, with \`time\`, \`kind\` (\`stderr\` or \`event\`), \`text\`, \`pid\`, \`mode\`, \`config\`, \`client\`
    and \`project\`.`,

  explain: "With `-` in place of the JSON, the arguments are read from stdin.",

  add: "The target is a URL, or `--` and a command. Secrets in it are stored as by `manifold secret set`.",
};
