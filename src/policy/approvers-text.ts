/** Who may approve under a rule, in words. The dashboard's page uses this too. */
export function approversOf(approvers: readonly string[] | undefined): string {
  return approvers ? approvers.join(" or ") || "nobody" : "any admin";
}
