// What a name in a result says about its value. A false match garbles ordinary work, so the value has a say too.
import { wordsOf } from "./words.ts";

/**
 * - `password`: any literal is a secret.
 * - `pin`: digits are.
 * - `token`: anything but words is.
 * - `hint`: only a long generated string is.
 */
export type Label = "password" | "pin" | "token" | "hint";

/** Every name that has a label contains one of these. */
export const STEMS =
  "pass|pw|secret|token|key|pin|auth|cred|salt|pepper|sig|cookie|sess|otp|cv[vc]|psk|jwt|bearer|pat(?![a-z])|hmac|mnemonic|api(?![a-z])|access[_.-]?code|licen[cs]e(?![a-z])";
const HAS_STEM = new RegExp(STEMS, "i");

const oneOf = (list: string): RegExp => new RegExp(`^(?:${list.replaceAll(" ", "|")})$`);

const PASSWORD = oneOf(
  "[a-z]*(?:password|passwd|passphrase|secret) passwords passcode pwd pw psk mnemonic " +
    "(?:db|pg|ftp|smtp|mail|admin|root|user|key|store|require|ssh)?pass masterauth",
);
const PIN = oneOf("pin pincode otp totp cvv cvc");
const TOKEN = oneOf("[a-z]*token authorization jwt bearer");
const KEY_KIND = "api access secret private priv account encryption signing master license licence auth shared hmac";
const QUALIFIES_KEY = oneOf(`${KEY_KIND} app admin client subscription service role crypto sign jwt session write`);
const JOINED_KEY = oneOf(`[a-z]*(?:${KEY_KIND} app)keys?`);
const HINT = oneOf(
  "s?keys? [a-z]+(?:pass|pwd?) pat tokens secrets auth credentials? creds? salt pepper sig signature cookie hmac sessionid phpsessid",
);
/** Last words that leave a name's meaning as it is. */
const SUFFIX = oneOf(
  String.raw`\d+ v b base hex value val string str text plain raw data enc encrypted hash old new previous current ` +
    "confirm confirmation primary secondary prod production dev development staging test live local code",
);
/** A name with one of these after its secret word describes the secret: `token_url`, `secretName`. */
const ABOUT = oneOf(
  "ids? names? ref arn url uri endpoint host domain path file dir type format method algorithm alg mode version " +
    "prefix pattern regexp? re chars field label message hint fingerprint thumbprint digest sha address " +
    "at time date expiry expires ttl length size count limit user username email provider policy scope issuer",
);
/** Tokens and keys that a client must hand back. */
const HANDLE = oneOf(
  "(?:next|prev|page|paging|pagination|continuation|continue|cursor|sync|resume|resumption|skip|delta|scroll|" +
    "progress|idempotency|idempotence|cancel|cancellation|change|lock|upload|task|request|confirm|confirmation|" +
    "start|starting|last|offset|after|before|marker)(?:page)?(?:token)?",
);
/** Keys that only identify something. */
const IDENTIFIES = oneOf(
  "file object cache row partition sort range hash primary foreign unique project issue item node component record " +
    "entity doc document dedup dedupe routing site storage parent group message thread source query lookup index host socket",
);
const MAX_CACHED = 4096;
const LONGEST_NAME = 80;
const cache = new Map<string, Label | null>();

/** For a string that is seldom a name, and so should not fill the cache. */
export function labelOfText(text: string): Label | undefined {
  return text.length <= LONGEST_NAME && HAS_STEM.test(text) && !text.includes(" ") ? labelOf(text) : undefined;
}

export function labelOf(name: string): Label | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const known = cache.get(name);
  if (known !== undefined) return known ?? undefined;
  if (cache.size >= MAX_CACHED) {
    // Keys that are data, such as ids, would only churn the cache.
    if (!HAS_STEM.test(name)) return undefined;
    cache.clear();
  }
  const label = classify(name);
  // A copy, since a slice would keep the whole of its text in memory.
  cache.set(Buffer.from(name).toString(), label ?? null);
  return label;
}

function classify(name: string): Label | undefined {
  // Base64 has every stem in it somewhere.
  if (
    !HAS_STEM.test(name) ||
    /^\d|^(?![a-z\d]{1,8}[._-])(?![A-Z\d]{1,8}_)[A-Za-z]*\d[a-z]/.test(
      name.replace(/^(?:k8s|s3|2fa|h2|neo4j|oauth2|n8n|e2e|base64)/i, "x"),
    )
  )
    return undefined;
  if (name.includes("::")) return undefined;
  const words = wordsOf(name.replace(/(?<=^[A-Z]+)(?=KEY$)/, "_"));
  while (words.length > 1 && SUFFIX.test(words.at(-1) ?? "")) words.pop();
  const at = words.findLastIndex((word) => [PASSWORD, PIN, TOKEN, JOINED_KEY, HINT].some((each) => each.test(word)));
  const [word = "", before = "", after] = [words[at], words[at - 1], words.slice(at + 1)];
  // These name what the secret is for and leave out "key", as in `MAPS_API`, so the value must decide.
  if (at < 0 && words.length > 1 && /^(?:api|licen[cs]e)$/.test(words.at(-1) ?? "")) return "hint";
  if (at < 0 && /access[_.-]?code$/i.test(name)) return "token";
  if (at < 0 || after.some((each) => ABOUT.test(each))) return undefined;
  // Alone, this is as often a count of tests, a verdict or initials.
  if ((word === "pass" || word === "pw") && words.length === 1) return "token";
  // These also mean other things: an instruction's name, or any two letters.
  if ((word === "mnemonic" && /[a-z]/.test(name)) || (word === "pw" && after.length > 0)) return undefined;
  if (/.pw$/.test(word) && /[a-z]/.test(name) && /[A-Z]/.test(name)) return undefined;
  // In Kubernetes, these give the name of a Secret.
  if (word === "secret" && /^(?:pull|existing)$/.test(before)) return undefined;
  if (PASSWORD.test(word) && after.length > 0) return /[a-z]/.test(name) ? "hint" : "token";
  if (PASSWORD.test(word)) return "password";
  if (PIN.test(word)) return after.length === 0 ? "pin" : undefined;
  const isKey = word === "key" || word === "keys";
  if (/^pub(?:lic|lishable)?$/.test(before) || /^(?:NEXT|EXPO|NUXT)_PUBLIC_/.test(name)) return undefined;
  if (JOINED_KEY.test(word) || (isKey && QUALIFIES_KEY.test(before))) return after.length === 0 ? "token" : "hint";
  // Nobody hands an environment variable back, and there a key is seldom an identifier.
  const isVariable = /^[A-Z\d]+(?:_+[A-Z\d]+)+$/.test(name);
  if (words.slice(Math.max(0, at - 2)).some((each) => HANDLE.test(each)) && !(isVariable && !HANDLE.test(before))) {
    if (!/^(?:access|auth|api|refresh|bearer)$/.test(before)) return undefined;
  }
  if (isKey && !isVariable && (at === 0 || IDENTIFIES.test(before))) return undefined;
  if (word === "signature" && before !== "access" && before !== "amz" && before !== "goog") return undefined;
  return after.length === 0 && TOKEN.test(word) ? "token" : "hint";
}
