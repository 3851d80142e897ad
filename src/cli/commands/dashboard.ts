import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { fastify } from "fastify";
import { respond, serveAdmin } from "../../admin/http.ts";
import { OPERATOR, problem } from "../../admin/route.ts";
import { SignIns } from "../../admin/sign-ins.ts";
import { UsageError } from "../../config/error.ts";
import { explainListening } from "../../runtime/http.ts";
import { stopRequested } from "../lifecycle.ts";
import { localDashboard } from "../local-dashboard.ts";
import { type Options, print, printJson } from "../output.ts";

interface DashboardOptions extends Options {
  port?: number;
  links?: boolean;
}

const HOST = "127.0.0.1";
/** Only loopback Host headers are accepted, against DNS rebinding. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;
const SIGN_IN = 'Open a link from "manifold dashboard". Each works once: press Enter there for another.';

export async function dashboard(options: DashboardOptions): Promise<void> {
  if (options.links) return printLinks(options);
  const { port = 0, json } = options;
  // Unlike `--links`, this runs on as a service does, so its output may be a log.
  if (!json && !process.stdout.isTTY) {
    throw new UsageError(
      "This prints a link that signs in as an admin. Run it at a terminal, or add --json to read it.",
    );
  }
  const stop = stopRequested();
  const signIns = new SignIns();
  const app = fastify({ forceCloseConnections: true });
  app.addHook("onRequest", ({ headers }, reply, done) => {
    if (OWN_HOST.test(headers.host ?? "")) done();
    else respond(reply, problem(403, "This Host is not allowed."));
  });
  serveAdmin(app, {
    dashboard: localDashboard(options, { withAudit: true }),
    signIns,
    signInMethods: () => ["enter"],
    admit: (_, reply) => respond(reply, problem(401, SIGN_IN)),
  });
  await app.listen({ host: HOST, port }).catch(explainListening(port));

  const announce = (): void => {
    const link = signIns.link(`http://${HOST}:${(app.server.address() as AddressInfo).port}`);
    if (json) printJson(JSON.stringify({ dashboard: link }));
    else print(`Dashboard: ${link}\nThe link signs in once. Press Enter for another, or Ctrl-C to stop.`);
  };
  announce();
  createInterface({ input: process.stdin }).on("line", announce);
  await stop;
  await app.close();
}

async function printLinks(options: Options): Promise<void> {
  const request = { method: "POST", url: "/api/link", admin: OPERATOR };
  const answers = await localDashboard(options).running.askAll<{ link?: string }>(() => request);
  const links = answers.flatMap(({ identity: { pid, config }, answer }) =>
    answer?.link ? { pid, config, dashboard: answer.link } : [],
  );
  if (links.length === 0) throw new Error('No "manifold serve" answered. Without --links, this command serves a page.');
  if (options.json) printJson(JSON.stringify({ links }));
  else print(links.map(({ pid, config, dashboard }) => `${config} (pid ${pid})\n  ${dashboard}`).join("\n"));
}
