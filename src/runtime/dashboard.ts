import { Dashboard } from "../admin/dashboard.ts";
import { type AdminHttp, serveAdmin } from "../admin/http.ts";
import type { SignInMethod } from "../admin/model.ts";
import type { OwnProcess } from "../admin/own-process.ts";
import { ProcessSet } from "../admin/process-set.ts";
import { recordsOnDisk } from "../admin/records.ts";
import { type Grant, SignIns } from "../admin/sign-ins.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { Config } from "../config/types.ts";
import type { Authenticator } from "../downstream/auth/authenticator.ts";
import { personAt } from "../downstream/auth/sign-in-routes.ts";
import type { HttpFrontEnd } from "../downstream/http/server.ts";
import { ADMINS } from "../policy/approver-roles.ts";
import { type Caller, LOCAL_CALLER } from "../protocol/client.ts";
import { auditDir } from "../state/folder.ts";

/**
 * Serves the dashboard and the admin API on the front end's listener, for this gateway or for its whole cluster. Call
 * it before `listen`. Returns what makes sign-in links.
 */
export async function mountDashboard(front: HttpFrontEnd, own: OwnProcess, cluster?: Cluster): Promise<SignIns> {
  const { app, admission } = front;
  const { identity, stateDir, gateway } = own;
  const { audit } = gateway.config;
  const closing = new AbortController();
  app.addHook("onClose", async () => closing.abort());
  const dirs = async (): Promise<string[]> => [auditDir(audit, stateDir)];
  const records = recordsOnDisk(stateDir, { dirs, config: identity.config, hmacKey: audit.hmacKey }, closing.signal);
  const signIns = new SignIns(cluster?.id);
  const running = new ProcessSet(async () => [{ identity, ask: (request) => own.answer(request) }]);
  const api = cluster
    ? (await import("../cluster/admin.ts")).clusterAdmin(app, cluster, { own, records, signIns })
    : { dashboard: new Dashboard(running, records, own.featureRoutes) };

  // A session lasts only while its holder is what it was at the sign-in: an admin, or else an approver.
  const grantFor = (holder: { readonly caller: Caller }, isCurrent: () => boolean): Grant => {
    const isAdmin = (): boolean => admission.authenticator.isAdmin(holder.caller);
    const approverOnly = !isAdmin();
    return {
      admin: holder.caller.id,
      approverOnly,
      roles: () => [...(approverOnly ? [] : [ADMINS]), ...admission.authenticator.approverRoles(holder.caller)],
      isValid: () => isCurrent() && (approverOnly ? admission.authenticator.isApprover(holder.caller) : isAdmin()),
      until: Infinity,
    };
  };
  const admit: AdminHttp["admit"] = (request, reply, proceed, role) => {
    const grant = (): void => {
      const { credential } = request;
      proceed(grantFor(credential, () => admission.authenticator.stillValid(credential)));
    };
    admission.admit(request, reply, grant, role);
  };
  const signInMethods = (): SignInMethod[] => methodsOf(admission.authenticator, gateway.config);
  serveAdmin(app, { ...api, signIns, admit, signInMethods, publicOrigin: () => admission.publicOrigin });
  app.get("/oauth/dashboard", { config: { access: "anyone" } }, async (request, reply) => {
    const person = await personAt(front, request, reply, "approvers");
    if (!person) return reply;
    const code = signIns.code(grantFor(person, person.isValid));
    return reply.header("cache-control", "no-store").redirect(`${admission.baseUrl(request)}/#code=${code}`, 303);
  });
  own.hasHttpAdminBesides = (caller, approvers) => admission.authenticator.hasAdminBesides(caller, approvers);
  return signIns;
}

function methodsOf(authenticator: Authenticator, { policy }: Config): SignInMethod[] {
  const { current, signIn } = authenticator;
  if (current.has(LOCAL_CALLER)) return ["open"];
  const approvers = policy.rules.flatMap((rule) => rule.approvers ?? []);
  // With the hosted sign-in, a person has no token to paste.
  const keyCanWork = signIn
    ? current.values().some((caller) => authenticator.isAdmin(caller) || authenticator.isApprover(caller))
    : [undefined, approvers].some((among) => authenticator.hasAdminBesides(LOCAL_CALLER, among));
  return ["links", ...(signIn ? (["provider"] as const) : []), ...(keyCanWork ? (["key"] as const) : [])];
}
