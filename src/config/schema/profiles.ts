import * as z from "zod";
import { target } from "./policy.ts";

const patterns = z.array(target).optional();

export const profileName = z
  .string()
  .regex(/^[\w-]{1,64}$/, 'is part of an address, so it must be 1 to 64 letters, digits, "_" or "-".');

export const profileSchema = z.strictObject({
  tools: patterns.describe(
    "The profile's tools, as `SERVER/NAME` patterns with the server's own names. `[]` offers none.",
  ),
  prompts: patterns.describe(
    "The profile's prompts, as `SERVER/NAME` patterns with the server's own names. `[]` offers none.",
  ),
  resources: patterns.describe("The profile's resources, as `SERVER/URI` patterns. `[]` offers none."),
});
