import { expect, test } from "vitest";
import { Signatures } from "../../src/cluster/signatures.ts";

const replica = (id: string, keys = "key") =>
  new Signatures(
    keys.split(",").map((key) => Buffer.from(key)),
    id,
  );

test("a signature is good once, in any order of arrival", () => {
  const [a, b] = [replica("a"), replica("b")];
  const signed = Array.from({ length: 100 }, () => a.sign("b", "subject")).reverse();
  expect(signed.every((signature) => b.check(signature, "subject"))).toBe(true);
  for (let later = 0; later < 10_000; later++) b.check(a.sign("b", "subject"), "subject");
  expect(signed.some((signature) => b.check(signature, "subject"))).toBe(false);
});

test("a signature is no good for another subject, replica or secret", () => {
  const signature = replica("a").sign("b", "subject");
  expect(replica("b").check(signature, "other")).toBe(false);
  expect(replica("c").check(signature, "subject")).toBe(false);
  expect(replica("b", "other").check(signature, "subject")).toBe(false);
  for (const malformed of [undefined, "", "a.1.short"]) expect(replica("b").check(malformed, "subject")).toBe(false);
});

test("one secret in common is enough, and taking a signature apart does not make it good again", () => {
  const signature = replica("a", "new,old").sign("b", "subject");
  for (const keys of ["old", "new", "old,new"]) expect(replica("b", keys).check(signature, "subject")).toBe(true);
  const b = replica("b", "old,new");
  b.check(signature, "subject");
  expect(b.check(signature.slice(0, signature.lastIndexOf(".")), "subject")).toBe(false);
});
