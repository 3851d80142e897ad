import { UsageError } from "../../config/error.ts";
import { nearest } from "../../config/nearest.ts";
import { asToolResult } from "../../downstream/failures.ts";
import type { Gateway } from "../../gateway/gateway.ts";
import { EMPTY_OBJECT, Json } from "../../json/json.ts";
import { amend, quote } from "../../json/splice.ts";
import { messageOf } from "../../protocol/errors.ts";
import { requirePassingTests } from "../../runtime/config.ts";
import { confirming } from "../confirming.ts";
import { CLIENT, send, withGateway } from "../local-client.ts";
import { complain, EXIT, type Options, printContent, printJson } from "../output.ts";
import { holdServerWarnings } from "../warnings.ts";

export async function call(
  name: string,
  json: string | undefined,
  options: Options & { yes?: boolean },
): Promise<void> {
  const params = amend(undefined, { name: quote(name), arguments: await readArguments(json) });
  return withGateway(options, async (gateway, own, interrupted) => {
    await requirePassingTests(gateway.snapshot);
    const { policy } = gateway.snapshot;
    if (policy.enforces("approve")) void own.openControlSocket();
    const client = policy.enforces("confirm") ? confirming(CLIENT, options.yes ?? false) : CLIENT;
    const releaseWarnings = holdServerWarnings();
    const outcome = await send(gateway, "tools/call", params, client, interrupted).catch((thrown) => {
      releaseWarnings();
      throw thrown;
    });
    releaseWarnings(outcome.kind === "failed" ? outcome.error.message : "");
    const result =
      outcome.kind === "failed" ? asToolResult("tools/call", outcome.error) : "result" in outcome && outcome.result;
    if (!result || result.get("isError")?.isTrue) process.exitCode = EXIT.failed;
    if (result) {
      if (options.json) printJson(result.text);
      else printContent(readable(result));
    } else if ("error" in outcome) {
      const error = outcome.kind === "failed" ? Json.of(outcome.error) : outcome.error;
      if (options.json) printJson(`{"error":${error.text}}`);
      else {
        complain(error.get("message")?.string ?? "");
        if (outcome.kind === "failed" && outcome.error.kind === "unknown_name")
          complain(await hint(gateway, name, interrupted));
      }
    }
  });
}

/** The usual slip is to leave out the server's prefix. */
async function hint(gateway: Gateway, name: string, interrupted: AbortSignal): Promise<string> {
  const outcome = await send(gateway, "tools/list", EMPTY_OBJECT, CLIENT, interrupted);
  const listed = outcome.kind === "complete" ? (outcome.result.get("tools")?.items ?? []) : [];
  const close = nearest(
    name,
    listed.flatMap((tool) => tool.get("name")?.string ?? []),
    3,
  );
  return close.length > 0 ? `Did you mean ${close.join(" or ")}?` : '"manifold tools" lists the names.';
}

/** `-` stands for stdin. */
export async function readArguments(json = "{}", name = "The arguments"): Promise<Json> {
  const bytes = json === "-" ? Buffer.concat(await process.stdin.toArray()) : Buffer.from(json);
  try {
    const given = Json.scan(bytes, { nesting: 512, uniqueKeys: true });
    if (given.isObject) return given;
    throw new Error("What was given is not an object.");
  } catch (error) {
    const cause = messageOf(error).replace(/^The message/, "What was given");
    throw new UsageError(`${name} must be a JSON object, such as '{"path": "a.txt"}'. ${cause}`);
  }
}

function readable(result: Json): string {
  const blocks = (result.get("content")?.items ?? []).map((block) => {
    const about = block.get("resource") ?? block;
    const label = [block.get("type"), about.get("uri"), about.get("mimeType")].flatMap((part) => part?.string ?? []);
    return about.get("text")?.string ?? `[${label.join(" ")}]`;
  });
  return blocks.length > 0 ? blocks.join("\n") : (result.get("structuredContent")?.text ?? "");
}
