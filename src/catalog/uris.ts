import { unescape as decodePercents } from "node:querystring";
import { partsMatcher } from "../config/patterns.ts";

const APP = "ui://";
const QUALIFIED = /^(manifold:\/\/|ui:\/\/manifold\/)([^/]+)\/(.*)$/s;

export function isApp(uri: string): boolean {
  return uri.startsWith(APP);
}

export function isWeb(uri: string): boolean {
  return /^https?:/i.test(uri);
}

/** The form of a URI that names its server. Hosts know an app by its `ui://`, so that scheme stays. */
export function qualify(server: string, uri: string): string {
  const host = encodeURIComponent(server);
  return isApp(uri) ? `${APP}manifold/${host}/${uri.slice(APP.length)}` : `manifold://${host}/${uri}`;
}

export function unqualify(exposed: string): { server: string; uri: string } | undefined {
  const [, form, host = "", rest = ""] = QUALIFIED.exec(exposed) ?? [];
  return form ? { server: decodePercents(host), uri: form.startsWith(APP) ? APP + rest : rest } : undefined;
}

/** Fills in those of a template's path variables that have a value, and leaves the others as they are. */
export function fillTemplate(template: string, lookUp: (variable: string) => string | undefined): string {
  return template.replace(/\{\+?([#./]?)([^{}*]*)\*?\}/g, (whole, lead: string, variable: string) => {
    const value = lookUp(variable);
    return value === undefined ? whole : lead + value;
  });
}

/** `exact` if the URI is an expansion of the template; `loose` if it would be, were slashes allowed in its variables. */
export type Fit = "exact" | "loose" | undefined;

const slashes = (text: string): number => text.split("/").length;

/** Matches an RFC 6570 template without backtracking, since both it and the URI come from outside. */
export function templateMatcher(template: string): (uri: string) => Fit {
  const parts = template.split(/\{[^{}]*\}/);
  const matches = partsMatcher(parts);
  const spansSegments = /\{[+#/?&]|\*\}/.test(template);
  const literalSlashes = slashes(parts.join(""));
  return (uri) => {
    if (!matches(uri)) return undefined;
    return spansSegments || slashes(uri) === literalSlashes ? "exact" : "loose";
  };
}
