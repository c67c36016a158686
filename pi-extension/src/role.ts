// Who the harness takes its caller for. `REVIEW_BUDGET_ROLE` marks an agent's shell.

export type Caller = "agent" | "person";

// Kept on the process, because after a reload the environment shows our own mark.
const INHERITED = Symbol.for("review-budget.inherited-role");
const shared = globalThis as { [INHERITED]?: { role: string | undefined } };
shared[INHERITED] ??= { role: process.env.REVIEW_BUDGET_ROLE };
const inherited = shared[INHERITED].role;

/** False in a Pi that an agent started. */
export const HAS_PERSON = !inherited;

/** Marks all that Pi starts from now on, whichever tool starts it. */
export function markProcess(): void {
  process.env.REVIEW_BUDGET_ROLE = inherited || "host-agent";
}

/** A Pi that an agent started has no person to speak for, so it keeps the mark that it was given. */
export function environmentFor(caller: Caller): NodeJS.ProcessEnv {
  return { ...process.env, REVIEW_BUDGET_ROLE: inherited || (caller === "agent" ? "host-agent" : undefined) };
}
