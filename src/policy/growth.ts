/** A node of a CEL syntax tree. */
export interface Node {
  op: string;
  args: unknown;
}

const MAX_STEPS = 100_000;
const MAX_BYTES_COMPARED = 16 * 1024;
/** `split` can make a value of each byte. */
const MAX_BYTES_SPLIT = 1024 * 1024;

export const LOOPS = ["all", "exists", "exists_one", "filter", "map"];
/** These can take the product of their operands' lengths. */
const SEARCHES = ["contains", "indexOf", "lastIndexOf", "split", "join"];

/** How much of a call's arguments one condition may read. */
export interface ArgumentLimits {
  values: number;
  bytes: number;
}

/** Evaluation cannot be interrupted, so a condition that is slower than linear is only ever given small arguments. */
export function argumentLimitsOf(tree: Node): ArgumentLimits {
  let degree = 1;
  let bytes = Number.POSITIVE_INFINITY;

  /** Whether a tree depends on the arguments. `bound` gives, for each name that does, the loop depth that it belongs to. */
  function walk(tree: unknown, bound: ReadonlyMap<unknown, number>, depth: number): boolean {
    if (Array.isArray(tree)) return tree.map((child) => walk(child, bound, depth)).includes(true);
    if (!tree || typeof tree !== "object" || !("op" in tree)) return false;
    const { op, args } = tree as Node;
    if (op === "id") {
      degree = Math.max(degree, 1 + depth - (bound.get(args) ?? depth));
      return bound.has(args);
    }
    if (op !== "rcall") {
      const given = walk(args, bound, depth);
      // The library reads a duration with a pattern that backtracks.
      if (given && op === "call" && (args as unknown[])[0] === "duration") degree = Math.max(degree, 2);
      return given;
    }
    const [name, receiver, operands] = args as [string, Node, Node[]];
    const loops = LOOPS.includes(name);
    if (loops || name === "bind") {
      const [variable, ...body] = operands;
      if (!walk(loops ? receiver : body.shift(), bound, depth)) return walk(body, bound, depth);
      const inner = loops ? depth + 1 : depth;
      walk(body, new Map(bound).set(variable?.args, inner), inner);
      return true;
    }
    const given = [receiver, operands].map((part) => walk(part, bound, depth));
    if (name === "split" && given[0]) bytes = MAX_BYTES_SPLIT;
    if (SEARCHES.includes(name) && !given.includes(false)) degree = Math.max(degree, 2);
    return given.includes(true);
  }

  walk(tree, new Map([["args", 0]]), 0);
  return {
    values: Math.floor(MAX_STEPS ** (1 / degree)),
    bytes: degree > 1 ? MAX_BYTES_COMPARED : bytes,
  };
}
