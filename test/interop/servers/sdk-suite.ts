// The tests for a fixture server, over each transport. Every fixture offers the same tools, prompts and resources.
import { beforeAll, describe, test } from "vitest";
import { Child, type HttpGateway, serve, temporaryFolder } from "../../support/index.ts";
import { type Entry, ERAS, type Era } from "./clients.ts";
import { expectSameOutcomes, type Probe, prompt, resource, SERVER, tool } from "./compare.ts";
import { pythonEnvironment, type Release } from "./install.ts";

/** The fixtures' arguments. */
const MODES = ["stdio", "http", "http json", "http stateless", "http stateless json", "sse"];

const TEXT = 'Grüße, 世界 🌍 "quoted" \\ \u2028\r\ndata: end';

const COMMON: Probe[] = [
  { method: "tools/list", shows: "Returns the text." },
  { method: "prompts/list", shows: "Asks for a review." },
  { method: "resources/list", shows: "fixture://bytes" },
  { method: "resources/templates/list", shows: "fixture://users/{name}" },
  tool("echo", { text: TEXT }, "世界 🌍"),
  tool("echo", { text: TEXT.repeat(500) }, "世界 🌍"),
  tool("echo", { text: { not: "text" } }, "string"),
  tool("mirror", { point: { x: 1.5, y: -2e-7 } }, "1.5"),
  tool("picture", {}, "image/png"),
  tool("fail", {}, '"isError":true'),
  prompt("review", { code: TEXT }, "Be kind about"),
  prompt("review", {}, '"error"'),
  resource("fixture://text", "世界"),
  resource("fixture://bytes", '"blob":"AAE'),
  resource("fixture://users/a%20b", "User"),
];

export interface Fixture {
  release: Release;
  /** Installs the server, and returns its command line. */
  install: () => Promise<string[]>;
  /** Its tools that can ask the user in each era: `ask` in rounds, `ask_midway` by a request of the server's own. */
  asks: Record<Era, string[]>;
  more?: Probe[];
}

async function startFixture([command, ...rest]: string[], mode: string): Promise<Entry> {
  const home = temporaryFolder();
  const launch = { command, args: [...rest, ...mode.split(" ")], env: pythonEnvironment(home) };
  if (mode === "stdio") return launch;
  const child = new Child({ ...launch, cwd: home });
  const origin = await child.until(() => /running on (http:\S+)\s/.exec(child.stderr)?.[1]);
  return { url: `${origin}/${mode === "sse" ? "sse" : "mcp"}` };
}

const ask = (name: string) => tool(name, {}, "Hello, Zoë");

/** Leaves out what the mode cannot carry even directly: a JSON reply has no room for progress or a request. */
function probesFor({ asks, more = [] }: Fixture, mode: string, direct: Era): Probe[] {
  const streams = !mode.includes("json");
  const canAsk = direct === "modern" || (streams && !mode.includes("stateless"));
  return [
    ...COMMON,
    ...more,
    ...(streams ? [{ ...tool("work", {}, '"progress":3'), progress: true }] : []),
    ...(canAsk ? asks[direct].map(ask) : []),
  ];
}

export function testFixture(fixture: Fixture) {
  let commandLine: string[];
  beforeAll(async () => {
    commandLine = await fixture.install();
  });

  describe.each(MODES)("%s", (mode) => {
    let entry: Entry;
    let gateway: HttpGateway;
    beforeAll(async () => {
      entry = await startFixture(commandLine, mode);
      gateway = await serve({ servers: { [SERVER]: entry } });
    });

    // The probe for the era breaks the old Python SDK, and HTTP+SSE is no transport of the modern era.
    const negotiation = fixture.release === "old" || mode === "sse" ? "legacy" : "auto";

    test.each(ERAS)("a %s client gets the same through the gateway as directly", async (era) => {
      await expectSameOutcomes({ era, entry, gateway, negotiation }, (direct) => probesFor(fixture, mode, direct));
    });

    // These SDKs refuse to send a request of their own on a modern connection.
    if (fixture.release === "latest" && ["stdio", "http", "sse"].includes(mode)) {
      test("a tool can ask a legacy client in the middle of its work", async () => {
        await expectSameOutcomes({ era: "legacy", entry, gateway, negotiation }, () => [ask("ask_midway")]);
      });
    }
  });
}
