const GONE =
  "unknown|invalid|expired|not found|terminated|closed|missing|required|does not exist|no longer|not (?:valid|active|recogni[sz]ed)";
const LOST = new RegExp(
  String.raw`session.{0,80}?(?:${GONE})|(?:${GONE}|no such|\bno|not find|unrecogni[sz]ed|stale)\b.{0,30}?session|(?:not |un)initiali[sz]ed|before initiali[sz]ation`,
  "i",
);

/** Whether a refusal reads like that of a server which no longer knows our session. No two SDKs word it alike. */
export function saysSessionIsLost(text: string): boolean {
  return LOST.test(text.replaceAll("_", " "));
}
