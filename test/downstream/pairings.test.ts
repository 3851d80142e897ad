// One suite for every pairing of client and server, by era and by transport, with the real SDKs at both ends.
import { randomUUID } from "node:crypto";
import { beforeAll, describe, expect, test } from "vitest";
import { type Era, eras, sdkServer, start, textOf, transports } from "../support/index.ts";
import { ANSWERS, type Peer, peerOf } from "../support/peer.ts";
import { posixDescribe } from "../support/posix.ts";

const ends = eras.flatMap((era) => transports.map((transport) => ({ era, transport })));
const parsed = (result: unknown) => JSON.parse(textOf(result));

const FORM = {
  method: "elicitation/create",
  params: { message: "Who?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } },
};
const SAMPLING = {
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: { type: "text", text: "Hi" } }], maxTokens: 5 },
};
const ROOTS = { method: "roots/list" };
const visit = (era: Era) => ({
  method: "elicitation/create",
  params: {
    mode: "url",
    message: "Sign in",
    url: "https://example.com/login",
    ...(era === "legacy" && { elicitationId: "e1" }),
  },
});
const CONTENT = [
  { type: "text", text: "é\n😀", annotations: { audience: ["user"], priority: 0.5 }, _meta: { "example.com/a": 1 } },
  { type: "image", data: "aW1n", mimeType: "image/png" },
  { type: "audio", data: "d2F2", mimeType: "audio/wav" },
  { type: "resource", resource: { uri: "embedded://text", text: "inside" } },
  { type: "resource", resource: { uri: "embedded://blob", blob: "AAEC", mimeType: "application/octet-stream" } },
  { type: "resource_link", uri: "linked://report", name: "report" },
];

describe.each(ends)("a $era client on $transport", (client) => {
  describe.each(ends)("and a $era server on $transport", (upstream) => {
    let server: Awaited<ReturnType<typeof sdkServer>>;
    let peer: Peer;
    const call = (name: string, args = {}, options = {}) => peer.call(`s__${name}`, args, options);
    const ask = async (rounds: object[], tag?: string) => parsed(await call("ask", { rounds, tag }));

    beforeAll(async () => {
      server = await sdkServer(upstream.era, upstream.transport);
      const gateway = await start(client.transport, { servers: { s: { ...server.entry, roots: "client" } } });
      peer = await peerOf(client.era, gateway);
      await peer.client.listTools();
    });

    test("every type of content arrives unchanged, and a linked resource can be read", async () => {
      const result = { content: CONTENT, isError: true, _meta: { "example.com/b": [2] } };
      expect(await call("reply", { result })).toMatchObject(result);
      expect(parsed(await peer.client.readResource({ uri: "linked://report" }))).toBe("linked://report");
    });

    test("the client's own _meta reaches the server", async () => {
      const _meta = { "example.com/c": { deep: true } };
      expect(parsed(await peer.client.callTool({ name: "s__meta", _meta }))).toMatchObject(_meta);
    });

    test("structured output meets its listed schema", async () => {
      expect((await call("weather")).structuredContent).toEqual({ degrees: 21 });
    });

    if (upstream.era === "modern") {
      test("structured output that is not an object is wrapped for a legacy client only", async () => {
        const { structuredContent } = await call("primes");
        expect(structuredContent).toEqual(client.era === "legacy" ? { result: [2, 3, 5] } : [2, 3, 5]);
      });
    }

    test("a form names the server that asks, and its answer goes back", async () => {
      expect(await ask([{ form: FORM }])).toEqual({ form: ANSWERS.form });
      expect(peer.asked.at(-1)).toMatchObject({
        ...FORM.params,
        message: "[s] Who?",
        _meta: { "manifold/server": "s" },
      });
    });

    test("a URL elicitation has an id only for the era that has one", async () => {
      expect(await ask([{ url: visit(upstream.era) }])).toEqual({ url: ANSWERS.url });
      const asked = peer.asked.at(-1);
      expect(asked).toMatchObject({
        url: "https://example.com/login",
        message: "[s] Sign in",
        _meta: { "manifold/server": "s" },
      });
      expect(typeof asked?.elicitationId).toBe(client.era === "legacy" ? "string" : "undefined");
    });

    test("sampling reaches the client's model", async () => {
      expect(await ask([{ sample: SAMPLING }])).toEqual({ sample: ANSWERS.sample });
      expect(peer.asked.at(-1)).toMatchObject({ ...SAMPLING.params, _meta: { "manifold/server": "s" } });
    });

    test("roots: client gives the server the client's roots", async () => {
      expect(await ask([{ roots: ROOTS }])).toEqual({ roots: ANSWERS.roots });
    });

    test("questions come together and in turn, each once, and a legacy server's tool runs once", async () => {
      const tag = randomUUID();
      const before = peer.asked.length;
      const answers = await ask(
        [{ form: FORM, sample: SAMPLING }, { url: visit(upstream.era) }, { roots: ROOTS }],
        tag,
      );
      expect(answers).toEqual(ANSWERS);
      expect(peer.asked.length - before).toBe(4);
      expect(server.events(tag)).toHaveLength(upstream.era === "legacy" ? 1 : 4);
    });

    test("calls that ask at the same time each get their own answer", async () => {
      const names = ["a", "b", "c", "d", "e"];
      const echoing = (name: string) => ({ ...FORM, params: { ...FORM.params, message: `Say ${name}` } });
      const answers = await Promise.all(names.map((name) => ask([{ form: echoing(name) }])));
      expect(answers.map(({ form }) => form.content.name)).toEqual(names);
    });

    test("the user's refusal reaches the server", async () => {
      const form = { ...FORM, params: { ...FORM.params, message: "Decline" } };
      expect(await ask([{ form }])).toEqual({ form: { action: "decline" } });
    });

    test("a question that the client cannot answer is not put to it, and the call fails", async () => {
      const before = peer.asked.length;
      const sample = {
        ...SAMPLING,
        params: { ...SAMPLING.params, tools: [{ name: "t", inputSchema: { type: "object" } }] },
      };
      const outcome = await call("ask", { rounds: [{ sample }] }).then(
        (result) => result.isError && textOf(result),
        String,
      );
      expect(outcome).toMatch(/Server "s" .*sampling/);
      expect(peer.asked).toHaveLength(before);
    });

    test("a prompt and a resource can ask too", async () => {
      expect(parsed(await peer.client.getPrompt({ name: "s__interview" }))).toEqual({ form: ANSWERS.form });
      expect(parsed(await peer.client.readResource({ uri: "fixture://guarded" }))).toEqual({ form: ANSWERS.form });
    });

    test("progress arrives in order while the call is open", async () => {
      const tag = randomUUID();
      const seen: unknown[] = [];
      const done = call("progress", { tag }, { onprogress: (update: unknown) => seen.push(update) });
      await expect
        .poll(() => seen)
        .toEqual([1, 2].map((progress) => ({ progress, total: 2, message: `step ${progress}` })));
      await call("release", { tag });
      expect(parsed(await done)).toBe("done");
    });

    test("cancelling a call stops it on the server", async () => {
      const tag = randomUUID();
      const wanted = new AbortController();
      const hanging = call("hang", { tag }, { signal: wanted.signal });
      await expect.poll(() => server.events(tag)).toEqual(["started"]);
      wanted.abort();
      await expect(hanging).rejects.toThrow();
      await expect.poll(() => server.events(tag)).toEqual(["started", "cancelled"]);
    });

    test.each([
      ["error", ["error"]],
      ["debug", ["debug", "warning", "error"]],
      ["warning", ["warning", "error"]],
    ] as const)("logs arrive from the level %s up", async (level, levels) => {
      const data = { tag: randomUUID() };
      await peer.callWithLogs(level, "s__log", data);
      const logs = () => peer.heard("notifications/message").filter((log) => JSON.stringify(log).includes(data.tag));
      await expect.poll(logs).toEqual(levels.map((level) => ({ level, data })));
    });

    test("completion reaches a prompt by its own name, and a template", async () => {
      const rest = { argument: { name: "who", value: "A" }, context: { arguments: { earlier: "B" } } };
      const prompt = await peer.client.complete({ ref: { type: "ref/prompt", name: "s__greet" }, ...rest });
      expect(prompt.completion).toEqual({ values: ["greet", "A", "B"], hasMore: false });
      const uri = "fixture://city/{name}";
      const template = await peer.client.complete({ ref: { type: "ref/resource", uri }, ...rest });
      expect(template.completion.values).toEqual([uri, "A", "B"]);
    });

    test("a missing resource has the error code that the client's era allows", async () => {
      const code = client.era === "legacy" && upstream.era === "legacy" ? -32002 : -32602;
      await expect(peer.client.readResource({ uri: "fixture://city/atlantis" })).rejects.toMatchObject({ code });
    });

    test("cache hints are a modern server's own, else nothing is promised; a legacy client gets none", async () => {
      const { ttlMs, cacheScope } = await peer.client.readResource({ uri: "fixture://note" });
      const tools = await peer.client.listTools();
      if (client.era === "legacy") {
        expect(
          [ttlMs, cacheScope, tools.ttlMs, tools.cacheScope, tools.resultType].filter((hint) => hint !== undefined),
        ).toEqual([]);
      } else if (upstream.era === "legacy") {
        expect({ ttlMs, cacheScope }).toEqual({ ttlMs: 0, cacheScope: "private" });
        expect(tools.cacheScope).toBe("private");
      } else {
        expect({ ttlMs, cacheScope }).toEqual({ ttlMs: 30_000, cacheScope: "public" });
        expect(tools.ttlMs).toBeGreaterThan(0);
        expect(tools.ttlMs).toBeLessThanOrEqual(60_000);
      }
    });

    test("arguments are mirrored in headers for a modern HTTP server, and for no other", async () => {
      const headers = parsed(await call("headers", { region: "Zürich", count: 3, dry: false }));
      const mirrored = Object.entries(headers).filter(([name]) => /^mcp-(name|method|param-)/.test(name));
      const expected = {
        "mcp-method": "tools/call",
        "mcp-name": "headers",
        "mcp-param-region": `=?base64?${Buffer.from("Zürich").toString("base64")}?=`,
        "mcp-param-count": "3",
        "mcp-param-dry": "false",
      };
      expect(Object.fromEntries(mirrored)).toEqual(
        upstream.era === "modern" && upstream.transport === "http" ? expected : {},
      );
    });

    test.each(["tools", "prompts", "resources"] as const)(
      "a change to the %s is announced and listed",
      async (feature) => {
        await peer.list(feature);
        const announced = () => peer.heard(`notifications/${feature}/list_changed`).length;
        const before = announced();
        await call("grow", { feature, name: "late" });
        await expect.poll(announced).toBeGreaterThan(before);
        expect(await peer.list(feature)).toContain(feature === "resources" ? "late" : "s__late");
      },
    );

    test("a resource's updates arrive while it is subscribed to, and no longer", async () => {
      const [note, other] = ["fixture://note", "fixture://other"];
      const updates = () => peer.heard("notifications/resources/updated").map(({ uri }) => uri);
      const unsubscribe = await peer.subscribe(note);
      await call("touch", { uri: other });
      await call("touch", { uri: note });
      await expect.poll(updates).toEqual([note]);
      await unsubscribe();
      await peer.subscribe(other);
      await call("touch", { uri: note });
      await call("touch", { uri: other });
      await expect.poll(updates).toEqual([note, other]);
    });
  });
});

posixDescribe.each(eras)("the roots that the config gives, with a %s client", (era) => {
  let peer: Peer;

  beforeAll(async () => {
    const servers: Record<string, object> = {};
    for (const upstream of eras) {
      const { entry } = await sdkServer(upstream);
      servers[`${upstream}-none`] = entry;
      servers[`${upstream}-paths`] = { ...entry, roots: ["/srv/team docs"] };
    }
    peer = await peerOf(era, await start("http", { servers }));
  });

  test.each(eras)("paths are all that a %s server gets, also beside a question for the client", async (upstream) => {
    const answers = parsed(
      await peer.call(`${upstream}-paths__ask`, { rounds: [{ roots: ROOTS, form: FORM }, { sample: SAMPLING }] }),
    );
    const roots = { roots: [{ uri: "file:///srv/team%20docs", name: "team docs" }] };
    expect(answers).toEqual({ roots, form: ANSWERS.form, sample: ANSWERS.sample });
  });

  test("by default a legacy server that asks anyway gets none", async () => {
    expect(parsed(await peer.call("legacy-none__ask", { rounds: [{ roots: ROOTS }] }))).toEqual({
      roots: { roots: [] },
    });
  });

  test("by default a modern server is told that there are none to ask for", async () => {
    const outcome = await peer.call("modern-none__ask", { rounds: [{ roots: ROOTS }] }).then(textOf, String);
    expect(outcome).toMatch(/Server "modern-none" refused the request.*roots/);
  });
});
