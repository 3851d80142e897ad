import type { Call } from "../../protocol/call.ts";
import { GatewayError } from "../../protocol/errors.ts";
import { decodeHeader, type MirroredArgument, mirroredValue } from "../../protocol/headers.ts";
import type { ServerCall } from "../call-context.ts";
import type { Feature } from "../feature.ts";

/** A proxy in front of us may act on `Mcp-Param-*` headers, so they must say what the body says. */
export const mirroredHeaders: Feature = { hooks: () => ({ authorize }) };

function authorize({ call, route }: ServerCall): void {
  if (!call.source.mirrorsArguments) return;
  const wrong = route.mirrored.find((each) => !agrees(call, each));
  if (!wrong) return;
  const message = `Header mismatch: ${wrong.header} does not match the argument "${wrong.path.join(".")}".`;
  throw new GatewayError("header_mismatch", message);
}

function agrees(call: Call, argument: MirroredArgument): boolean {
  const given = call.source.headers?.[argument.header];
  const value = mirroredValue(call.arguments, argument);
  if (!value) return given === undefined;
  const text = decodeHeader(given);
  return value.isNumber
    ? /^-?\d+(\.\d+)?$/.test(text ?? "") && Number(text) === value.number
    : text === (value.string ?? value.text);
}
