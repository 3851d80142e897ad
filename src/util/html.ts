// The few pages that the gateway renders itself: signing in, consent and linked accounts.
import { hash } from "node:crypto";

const STYLE =
  ":root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif}body{max-width:36rem;margin:4rem auto;padding:0 1rem;overflow-wrap:anywhere}" +
  "button{font:inherit;padding:.4rem 1rem;cursor:pointer}table{width:100%;border-spacing:0 .5rem}th{text-align:left}";

/** They run no script, cannot be framed, and tell no other site their address. */
export const PAGE_HEADERS = {
  "content-type": "text/html; charset=utf-8",
  "content-security-policy": `default-src 'none'; style-src 'sha256-${hash("sha256", STYLE, "base64")}'; base-uri 'none'; frame-ancestors 'none'`,
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

export class Html {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Part = Html | string | undefined | readonly Part[];

/** A template in which every value stays text, unless it is `Html` itself. Attributes must be quoted. */
export function html(literals: TemplateStringsArray, ...values: Part[]): Html {
  return new Html(String.raw({ raw: literals }, ...values.map(textOf)));
}

export function page(title: string, body: Html): string {
  return html`<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>${title} · Manifold</title><style>${new Html(STYLE)}</style><h1>${title}</h1>${body}</html>`.text;
}

function textOf(part: Part = ""): string {
  if (part instanceof Html) return part.text;
  return typeof part === "string"
    ? part.replace(/[&<>"']/g, (each) => `&#${each.charCodeAt(0)};`)
    : part.map(textOf).join("");
}
