import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Gateway } from "../../gateway/gateway.ts";
import type { Caller } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import { log } from "../../telemetry/log.ts";
import { linkable } from "../../upstream/oauth/links/records.ts";
import { type Html, html, PAGE_HEADERS, page } from "../../util/html.ts";
import type { BrowserFlow } from "./browser-flow.ts";
import { unlinkAccount } from "./listing.ts";
import { linkableFor, ownPage } from "./own-page.ts";

const FORM = "accounts form";
const FORM_MS = 12 * 3_600_000;
const LARGEST_FORM = 4096;
const NOT_YOURS = "It was made for another person, has been used, or has expired. Nothing was linked.";

export interface AccountSite {
  gateway: Gateway;
  /** Where the browser believes the gateway to be, with any path prefix. */
  baseUrl(request: FastifyRequest): string;
  /**
   * The person whom this browser is signed in as, if they may still use the gateway. Otherwise it answers the request,
   * with a redirect to the hosted sign-in that leads back here or with a refusal, and resolves to nothing.
   */
  personAt(request: FastifyRequest, reply: FastifyReply): Promise<Caller | undefined>;
}

/** The pages under /accounts, where a person links and unlinks their own accounts. */
export function mountAccountPages(app: FastifyInstance, site: AccountSite): void {
  void app.register(async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser(
      "application/x-www-form-urlencoded",
      { parseAs: "string", bodyLimit: LARGEST_FORM },
      (_, body, done) => done(null, body),
    );
    const route = (method: "GET" | "POST", url: string, answer: (visit: Visit) => Promise<void>): void =>
      void scope.route({
        method,
        url,
        exposeHeadRoute: false,
        config: { access: "anyone" },
        async handler(request, reply) {
          const person = await site.personAt(request, reply);
          const visit = person && new Visit(site, person, request, reply);
          if (visit) await answer(visit).catch((error) => visit.failed(error));
          return reply;
        },
      });
    route("GET", "/accounts", (visit) => visit.list());
    route("POST", "/accounts", (visit) => visit.submit());
    route("GET", "/accounts/link/:server", (visit) => visit.openLink());
    route("GET", "/accounts/callback/:server", (visit) => visit.comeBack());
  });
}

/** One request by a person who is signed in. */
class Visit {
  private readonly gateway: Gateway;
  private readonly person: Caller;
  private readonly reply: FastifyReply;
  private readonly base: string;
  /** The form, or else the query. */
  private readonly fields: URLSearchParams;
  private readonly server: string;

  constructor(site: AccountSite, person: Caller, request: FastifyRequest, reply: FastifyReply) {
    this.gateway = site.gateway;
    this.person = person;
    this.reply = reply;
    this.base = site.baseUrl(request);
    this.fields = new URLSearchParams(request.method === "POST" ? String(request.body) : /\?.*/.exec(request.url)?.[0]);
    this.server = (request.params as { server?: string }).server ?? this.fields.get("server") ?? "";
  }

  async list(): Promise<void> {
    const { gateway, person } = this;
    const token = (await gateway.storage.keyring()).seal(FORM, person.id, String(Date.now() + FORM_MS));
    this.show(200, "Your accounts", await ownPage(gateway, person, `${this.base}/accounts`, token));
  }

  async submit(): Promise<void> {
    const { gateway, person, fields } = this;
    const expires = (await gateway.storage.keyring()).open(FORM, person.id, fields.get("token") ?? "")?.text;
    if (Number(expires ?? 0) < Date.now()) return this.say(403, "This form has expired", "Nothing was changed.");
    if (fields.get("do") === "unlink") {
      await unlinkAccount(gateway, person.id, this.server);
      return this.goTo(`${this.base}/accounts`);
    }
    const flow = await this.flow();
    if (!flow) return this.say(404, "There is no such server", "Nothing was changed.");
    this.goTo((await flow.begin(this.base)).href);
  }

  async openLink(): Promise<void> {
    const flow = await this.flow();
    const attempt = await flow?.attempts.take(this.fields.get("ticket"));
    if (!flow || !attempt || attempt.pending) return this.say(403, "This link cannot be used", NOT_YOURS);
    this.goTo((await flow.begin(this.base)).href);
  }

  async comeBack(): Promise<void> {
    const { server, fields } = this;
    const flow = await this.flow();
    if (!(await flow?.finish(fields))) return this.say(403, "This link cannot be used", NOT_YOURS);
    this.gateway.audit.event("link", { caller: this.person.id, server });
    this.say(200, "Your account is linked", `The tools of "${server}" now act as you. You can close this page.`);
  }

  /** The cause is for the operator: it may name addresses and settings. */
  failed(error: unknown): void {
    const { gateway, server, person } = this;
    if (this.fields.get("error") === "access_denied") {
      this.say(403, "Nothing was linked", `Access was not granted at the provider of "${server}".`);
      return;
    }
    log.warn(`A request for linked accounts failed: ${gateway.operator.scrub(server, messageOf(error))}`, {
      server,
      caller: person.id,
    });
    this.say(
      502,
      "That did not work",
      "Try again. If it fails again, tell the gateway's operator, whose log has the cause.",
    );
  }

  private async flow(): Promise<BrowserFlow | undefined> {
    const { gateway, person } = this;
    const { BrowserFlow } = await import("./browser-flow.ts");
    const server = linkableFor(gateway, person).find(({ name }) => name === this.server);
    const launch = server && linkable(server);
    return launch && new BrowserFlow(gateway.operator.accounts, person, this.server, launch);
  }

  private goTo(url: string): void {
    void this.reply.headers(PAGE_HEADERS).redirect(url, 303);
  }

  private say(status: number, title: string, text: string): void {
    const { email, id } = this.person;
    this.show(
      status,
      title,
      html`<p>${text}</p><p>You are signed in as ${email ?? id}. <a href="${this.base}/accounts">Your accounts</a></p>`,
    );
  }

  private show(status: number, title: string, body: Html): void {
    void this.reply.code(status).headers(PAGE_HEADERS).send(page(title, body));
  }
}
