// `npm run bench:accounts`. The method is in docs/internals/performance.md.
import { Command } from "commander";
import { configFromObject } from "../src/runtime/config.ts";
import { GatewayStorage } from "../src/state/records/storage.ts";
import { LinkRecords, linkable, ownerOf } from "../src/upstream/oauth/links/records.ts";
import { dial, repeat, work } from "./client/requests.ts";
import { freePort, Peer, probed, program } from "./launch.ts";
import { positive } from "./options.ts";
import type { Memory } from "./programs/probe.ts";
import type { Json } from "./protocol.ts";
import { mib, table } from "./report.ts";
import { Rig } from "./rig.ts";
import { signInAt, startProvider } from "./sign-in.ts";
import { median } from "./statistics.ts";
import { bearerKey } from "./subjects.ts";

const { people } = new Command("npm run bench:accounts --")
  .option("--people <count>", "how many callers have linked an account", positive, 10_000)
  .parse()
  .opts<{ people: number }>();

const ROUNDS = 15;
const CALLS = 4000;
const TOKEN = "t".repeat(800);
const keyOf = (person: number): string => `${bearerKey}-${person}`;

/** Stores a link for each caller, as the browser's flow does. */
async function link(rig: Rig, settings: Json, callers: string[]): Promise<void> {
  const config = configFromObject(settings);
  const records = new LinkRecords(new GatewayStorage(() => config, rig.state));
  const launch = config.servers.map(linkable).find(Boolean);
  const metadata = { issuer: "http://127.0.0.1:1", token_endpoint: "http://127.0.0.1:1/token" };
  const login = {
    id: "bench",
    metadata,
    resource: "",
    client: { client_id: "bench" },
    tokens: { access: TOKEN, refresh: TOKEN },
  };
  for (const who of callers)
    if (launch) await records.put(ownerOf(who, config.auth), launch, { login, server: "linked" });
}

async function start(rig: Rig, settings: Json, port: number): Promise<Peer> {
  rig.configure(settings);
  const command = probed(["--expose-gc", rig.main, "serve", "-c", rig.file, "--port", `${port}`]);
  return rig.launcher.adopt(new Peer(command, port, { MANIFOLD_STATE_DIR: rig.state }));
}

async function cpuOfCall(gateway: Peer, call: () => Promise<unknown>): Promise<number> {
  const before = await gateway.usage();
  await repeat(CALLS, call);
  return ((await gateway.usage()).cpuMicros - before.cpuMicros) / CALLS;
}

await Rig.run(async (rig) => {
  const server = await rig.launcher.launch("http", [program("obliging-server"), "modern"], { TOKEN });
  const url = `http://127.0.0.1:${server.port}/mcp`;
  const port = await freePort();
  const base = `http://127.0.0.1:${port}`;
  const keys = Array.from({ length: people }, (_, person) => ({ name: `p${person}`, key: keyOf(person) }));
  const settings = {
    http: { publicUrl: base },
    auth: { keys: [{ name: "bench", key: bearerKey }, ...keys], oidc: await startProvider() },
    servers: { keyed: { url, headers: { authorization: `Bearer ${TOKEN}` } }, linked: { url } },
  };
  await link(rig, settings, ["user:bench"]);
  let gateway = await start(rig, settings, port);
  const [withKey, signedIn] = [dial(gateway), dial(gateway, await signInAt(base))];
  const rounds: [number, number][] = [];
  while (rounds.length < ROUNDS + 3) {
    const keyed = await cpuOfCall(gateway, () => work(withKey, "modern", "keyed"));
    rounds.push([keyed, await cpuOfCall(gateway, () => work(signedIn, "modern", "linked"))]);
  }
  const [keyed, linked] = [0, 1].map((at) => median(rounds.slice(3).map((round) => round[at] as number)));

  const restarted = async (): Promise<Memory> => {
    await gateway.stop();
    gateway = await start(rig, settings, port);
    await work(dial(gateway, await signInAt(base)), "modern", "linked");
    return gateway.memory();
  };
  const alone = await restarted();
  await link(
    rig,
    settings,
    keys.map(({ name }) => `key:${name}`),
  );
  const stored = await restarted();
  await repeat(people, async (person) => {
    const connection = dial(gateway, keyOf(person));
    await work(connection, "modern", "linked");
    connection.hangUp();
  });
  const active = await gateway.memory();
  const growth = ({ liveBytes, residentBytes }: Memory): string =>
    `${mib(liveBytes - alone.liveBytes)} live, ${mib(residentBytes - alone.residentBytes)} resident`;
  console.log(
    table([
      ["CPU of a call with a key", `${keyed?.toFixed(1)} µs`],
      ["Signed in, with a linked account", `${linked?.toFixed(1)} µs`],
      [`${people} linked people add`, growth(stored)],
      ["Once each of them has made a call", growth(active)],
    ]),
  );
});
