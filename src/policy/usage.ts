import type { Node } from "./growth.ts";
import type { LiteralCall } from "./literals.ts";

/** The variables, arguments and literals that an expression uses. */
export class Usage {
  readonly variables = new Set<string>();
  readonly argumentNames = new Set<string>();
  /** Every field name and string in it: any of them could be used as a key. */
  readonly words = new Set<string>();
  readonly markNames = new Set<string>();
  readonly functions = new Set<string>();
  readonly literalCalls: LiteralCall[] = [];
  /** Whether it uses `args` other than by naming a member. */
  wholeArgs = false;

  visit(tree: unknown): void {
    if (Array.isArray(tree)) for (const child of tree) this.visit(child);
    else if (typeof tree === "string") this.words.add(tree);
    else if (tree && typeof tree === "object" && "op" in tree) this.visitNode(tree as Node);
  }

  private visitNode({ op, args }: Node): void {
    const [first, second] = Array.isArray(args) ? args : [];
    const member =
      [".", ".?", "[]", "[?]"].includes(op) && isArgs(first) ? second : op === "in" && isArgs(second) && first;
    const mark = op === "in" && second?.op === "id" && second.args === "seen" && literal(first);
    if (typeof mark === "string") this.markNames.add(mark);
    const name = typeof member === "string" ? member : literal(member);
    if (name !== undefined) {
      this.variables.add("args");
      this.argumentNames.add(name);
      this.words.add(name);
    } else if (op === "id") {
      this.variables.add(String(args));
      this.wholeArgs ||= args === "args";
    } else if (op === "call" || op === "rcall") {
      this.functions.add(first);
      if (first === "matches")
        throw new Error("uses matches(), which can take exponential time. Use regex(TEXT, PATTERN).");
      const text = literal((args as Node[][]).at(-1)?.at(-1));
      if (text !== undefined) this.literalCalls.push({ name: first, text });
      else if (first === "regex") throw new Error("gives regex() a pattern that is not a string in quotes.");
      this.visit((args as unknown[]).slice(1));
    } else this.visit(args);
  }
}

const isArgs = (node: Node | undefined): boolean => node?.op === "id" && node.args === "args";
const literal = (node: Node | undefined): string | undefined =>
  node?.op === "value" && typeof node.args === "string" ? node.args : undefined;
