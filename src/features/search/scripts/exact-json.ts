/**
 * Runs inside QuickJS. It makes `JSON` carry integers past 2^53 as BigInts, so that a script can copy a 64-bit id.
 * QuickJS gives a reviver no source text, so such an integer travels as a string with a prefix that no data has.
 */
export const EXACT_JSON = String.raw`{
  const { parse, stringify } = JSON;
  const tag = "bigint" + String(Math.random()).slice(2) + ":";
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;
  const isUnsafe = (text) => text[0] !== '"' && /^-?\d+$/.test(text) && !Number.isSafeInteger(Number(text));
  JSON.parse = (text, reviver) => {
    if (!/\d{16}/.test(text)) return parse(text, reviver);
    const tagged = String(text).replace(token, (each) => (isUnsafe(each) ? '"' + tag + each + '"' : each));
    return parse(tagged, function (key, value) {
      const exact = typeof value === "string" && value.startsWith(tag) ? BigInt(value.slice(tag.length)) : value;
      return typeof reviver === "function" ? reviver.call(this, key, exact) : exact;
    });
  };
  let hasTagged = false;
  BigInt.prototype.toJSON = function () {
    hasTagged = true;
    return tag + this;
  };
  JSON.stringify = (...given) => {
    const text = stringify(...given);
    return hasTagged && text ? text.replace(new RegExp('"' + tag + '(-?\\d+)"', "g"), "$1") : text;
  };
}`;
