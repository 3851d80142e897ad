import { LinkResolver } from "./links.ts";
import { PathError } from "./spelling.ts";

/** In steps, each about a name compared. */
export const STEPS_TO_READ = 15;
export const STEPS_TO_PLACE = 40;

/** What one call's paths may cost, and the lookups that have been made for it. */
export class PathBudget {
  private resolver: LinkResolver | undefined;
  private steps = 0;
  private exhausted: PathError | undefined;
  private readonly strings: number;

  /** `strings` is how many ordinary ones it allows. */
  constructor(strings: number) {
    this.strings = strings;
  }

  links(cwd: string): LinkResolver {
    this.resolver ??= new LinkResolver(cwd);
    return this.resolver;
  }

  spend(steps: number): void {
    this.steps += steps;
    if (this.steps <= this.strings * STEPS_TO_READ) return;
    this.exhausted ??= new PathError(
      `the call names too many paths (the limit is ${this.strings}, fewer if long). Split it up`,
    );
    throw this.exhausted;
  }
}
