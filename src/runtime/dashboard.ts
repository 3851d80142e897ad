import { Dashboard } from "../admin/dashboard.ts";
import { type AdminHttp, serveAdmin } from "../admin/http.ts";
import type { OwnProcess } from "../admin/own-process.ts";
import { ProcessSet } from "../admin/process-set.ts";
import { recordsOnDisk } from "../admin/records.ts";
import { SignIns } from "../admin/sign-ins.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { personAt } from "../downstream/auth/sign-in-routes.ts";
import type { HttpFrontEnd } from "../downstream/http/server.ts";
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

  // A session lasts only while its key or token is an admin's.
  const admit: AdminHttp["admit"] = (request, reply, proceed) => {
    const grant = (): void => {
      const { credential } = request;
      const { caller } = credential;
      const isValid = (): boolean =>
        admission.authenticator.stillValid(credential) && admission.authenticator.isAdmin(caller);
      proceed({ admin: caller.id, isValid, until: Infinity });
    };
    admission.admit(request, reply, grant, "admins");
  };
  const hostsSignIn = (): boolean => admission.authenticator.signIn !== undefined;
  serveAdmin(app, { ...api, signIns, admit, hostsSignIn, publicOrigin: () => admission.publicOrigin });
  app.get("/oauth/dashboard", { config: { access: "anyone" } }, async (request, reply) => {
    const person = await personAt(front, request, reply, "admins");
    if (!person) return reply;
    const code = signIns.code({ admin: person.caller.id, isValid: person.isValid, until: Infinity });
    return reply.header("cache-control", "no-store").redirect(`${admission.baseUrl(request)}/#code=${code}`, 303);
  });
  own.hasHttpAdminBesides = (caller) => admission.authenticator.hasAdminBesides(caller);
  return signIns;
}
