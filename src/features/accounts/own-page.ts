import type { HttpLaunch, ServerConfig } from "../../config/types.ts";
import type { FeatureContext } from "../../gateway/feature.ts";
import type { Caller } from "../../protocol/client.ts";
import { type LinkStatus, linkable } from "../../upstream/oauth/links/records.ts";
import { type Html, html } from "../../util/html.ts";
import { timeoutSignal } from "../../util/timeout.ts";
import { describeLinks } from "./listing.ts";

const PROBE_MS = 3000;
const STATUS: Record<LinkStatus, string> = {
  linked: "Linked",
  refused: "Linked, but the server asks for more",
  ended: "No longer works",
};

/** The servers that have answered a request without a token, under the present config. */
const probed = new WeakSet<HttpLaunch>();

/** The servers that the rules let this person use, if they can have accounts. */
export function linkableFor({ config, snapshot }: FeatureContext, person: Caller): ServerConfig[] {
  return config.servers.filter(
    (server) => linkable(server) && !server.projects && snapshot.policy.reveals(person, server.name),
  );
}

/** The body of a person's page. `token` goes into each form, to show that it came from here. */
export async function ownPage(gateway: FeatureContext, person: Caller, action: string, token: string): Promise<Html> {
  const { accounts } = gateway.operator;
  const usable = linkableFor(gateway, person);
  await Promise.all(usable.map((server) => probe(gateway, server)));
  const links = describeLinks(gateway, await accounts.records.all(accounts.ownerOf(person.id)));
  const offered = usable.filter((server) => accounts.wantsLogin(server)).map(({ name }) => name);
  const rows = [...new Set([...offered, ...links.map(({ server }) => server)])].map((name) => {
    const own = links.filter(({ server }) => server === name);
    const link = own.find(({ status }) => status !== "ended") ?? own[0];
    const button = (value: string, label: string): Html =>
      html`<form method="post" action="${action}"><input type="hidden" name="token" value="${token}"><input type="hidden" name="server" value="${name}"><input type="hidden" name="do" value="${value}"><button>${label}</button></form>`;
    const mayLink = link?.status !== "linked" && usable.some((server) => server.name === name);
    return html`<tr><th>${name}</th><td>${link ? STATUS[link.status] : "Not linked"}</td><td>${mayLink ? button("link", "Link") : ""}</td><td>${link && button("unlink", "Unlink")}</td></tr>`;
  });
  return html`<p>You are signed in as ${person.email ?? person.id}. The gateway uses a linked account for your calls alone.</p>
${rows.length > 0 ? html`<table>${rows}</table>` : html`<p>No server that you may use asks for an account.</p>`}`;
}

/** This replica may not have met the server yet, or only with the operator's login. */
async function probe({ operator: { accounts } }: FeatureContext, server: ServerConfig): Promise<void> {
  const launch = linkable(server);
  if (!launch || accounts.wantsLogin(server) || probed.has(launch)) return;
  const { requestChallenge } = await import("../../upstream/oauth/discovery.ts");
  try {
    if (await requestChallenge({ ...launch, signal: timeoutSignal(PROBE_MS) })) accounts.noteChallenge(server);
    probed.add(launch);
  } catch {
    // It is asked again at the next visit.
  }
}
