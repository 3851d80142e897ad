import { DigestKey } from "../audit/argument-digest.ts";
import { annotationsField, callerFields, newWindowField, sessionField } from "../audit/caller-fields.ts";
import type { AuditLog } from "../audit/log.ts";
import { EMPTY_OBJECT, type Json } from "../json/json.ts";
import { amend } from "../json/splice.ts";
import { CLIENT_ADDRESS } from "../protocol/call.ts";
import { type GatewayError, messageOf } from "../protocol/errors.ts";
import type { Keyring } from "../state/keyring.ts";
import { log } from "../telemetry/log.ts";
import type { CallContext } from "./call-context.ts";

/** Makes each call's audit record. */
export class CallRecorder {
  private readonly audit: AuditLog;
  private readonly keyring: () => Promise<Keyring>;
  private readonly window: string | undefined;
  private key: DigestKey | undefined;
  /** The key is loaded by the first call, so that a gateway which makes none creates no secret. */
  private loading: Promise<void> | undefined;
  private isLoaded = false;

  constructor(audit: AuditLog, keyring: () => Promise<Keyring>, isWindow: boolean) {
    this.audit = audit;
    this.keyring = keyring;
    this.window = isWindow ? newWindowField() : undefined;
  }

  /** For a reload, which may have changed the secret. Calls use the old key until the new one is there. */
  reloadKey(): void {
    this.loading &&= this.loading.then(() => this.loadKey());
  }

  /** Sets `context.digest`, which must come before `record`. Returns a promise only if that takes time. Never fails. */
  digest(context: CallContext): Promise<void> | undefined {
    if (context.digest !== undefined) return undefined;
    if (!this.isLoaded) {
      this.loading ??= this.loadKey();
      return this.loading.then(() => this.digest(context));
    }
    try {
      const digest = this.key?.digest(digested(context));
      if (digest instanceof Promise) return digest.then((text) => void Object.assign(context, { digest: text }), warn);
      context.digest = digest;
    } catch (error) {
      warn(error);
    }
    return undefined;
  }

  /** Audits the decision on a call. Returns the record's number. */
  record({ call, view, route, requestedName, verdict, seen, digest }: CallContext, refusal?: GatewayError): number {
    const { client, source } = call;
    const isJudgedByHints = route?.primitive === "tools" && (view.snapshot.readsAnnotations || route.server.readOnly);
    return this.audit.call({
      caller: client.caller.id,
      client: client.name,
      method: call.method,
      server: route?.server.name,
      tool: route?.name ?? requestedName,
      arguments: call.arguments?.members ?? [],
      decision: refusal ? "deny" : "allow",
      reason: refusal ? (refusal.details.reason ?? refusal.kind) : (verdict?.reason ?? "default"),
      effect: route && (verdict?.effect ?? "allow"),
      observed: verdict?.observed,
      requestBytes: source.size ?? 0,
      address: source.headers?.[CLIENT_ADDRESS] as string | undefined,
      marks: seen?.names,
      digest,
      script: source.script,
      fields:
        callerFields(view.caller) +
        (this.window ?? sessionField(client)) +
        (isJudgedByHints ? annotationsField(route.definition) : ""),
    });
  }

  private async loadKey(): Promise<void> {
    try {
      [this.key] = DigestKey.allOf(await this.keyring());
    } catch (error) {
      warn(error);
    }
    this.isLoaded = true;
  }
}

/** A resource has no arguments, but the record masks part of its URI. */
function digested({ call }: CallContext): Json {
  const given = call.arguments;
  if (given && !given.isNull) return given;
  const uri = call.params.get("uri");
  return uri ? amend(undefined, { uri }) : EMPTY_OBJECT;
}

function warn(error: unknown): void {
  log.warn(`Audit records will lack the digest of their arguments: ${messageOf(error)}`);
}
