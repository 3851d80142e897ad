/** An object from a parsed document. Nothing has checked what is in it. */
export type Mapping = Record<string, unknown>;

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const mappingOf = (value: unknown): Mapping => (isMapping(value) ? value : {});
