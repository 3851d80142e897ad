// Bounds on what a condition costs whatever the arguments are. `growth.ts` has those on the arguments.
import { LOOPS, type Node } from "./growth.ts";

/** The library recurses into each term of `a || b || …`, and reports a full stack as an error of another kind. */
const MAX_CHAIN = 1000;
const MAX_WEIGHT = 10_000_000;

const isNode = (tree: unknown): tree is Node => typeof tree === "object" && tree !== null && "op" in tree;

/** Throws with a message that continues a sentence which starts with the setting's name. */
export function checkComplexity(tree: Node): void {
  let level: unknown[] = [tree];
  for (let depth = 0; level.length > 0; depth++) {
    if (depth > MAX_CHAIN)
      throw new Error(`chains over ${MAX_CHAIN} terms. Use a list, as in args.name in ["a", "b"], or several rules.`);
    level = level.flatMap((node) => [(node as Node).args].flat(3).filter(isNode));
  }
  if (weightOf(tree, new Map()) > MAX_WEIGHT)
    throw new Error(`multiplies its loops or variables to over ${MAX_WEIGHT} steps. Nest fewer of them.`);
}

/** About how many terms there would be with each loop and `cel.bind` written out. */
function weightOf(tree: unknown, bound: ReadonlyMap<unknown, number>): number {
  if (Array.isArray(tree)) {
    let sum = 0;
    for (const child of tree) sum += weightOf(child, bound);
    return sum;
  }
  if (!isNode(tree)) return 0;
  const { op, args } = tree;
  if (op === "id") return bound.get(args) ?? 1;
  if (op === "rcall") {
    const [name, receiver, [variable, ...body]] = args as [string, Node, Node[]];
    if (LOOPS.includes(name)) return weightOf(receiver, bound) * weightOf(body, new Map(bound).set(variable?.args, 1));
    if (name === "bind") {
      const value = weightOf(body[0], bound);
      return value + weightOf(body[1], new Map(bound).set(variable?.args, value));
    }
  }
  return Math.max(1, weightOf(args, bound));
}
