// What the person can do next, in terms of Pi's commands. The binary's own hints name its command line.

import type { Report } from "./harness.ts";
import { isOutdated } from "./wording.ts";

export function hintsForPerson(report: Report): string[] {
  const { status, code, hint, hold, findings = [], edits = [] } = report;
  // The model's arguments are its own to mend.
  if (code === "REVIEW_USAGE_INVALID") return [];
  if (code) {
    const isForModel = !hint || hint.includes("tell the person");
    return [isForModel ? "`review-budget status` in your own terminal says more." : `In your own terminal: ${hint}`];
  }
  const isSpent = status === "CLOSED_WITH_TBR" && !report.overruled;
  const isBlocked = findings.some(({ state }) => state === "active" || (isSpent && state === "archived"));
  const hints = [
    hold && "Ask for the review again, and Pi asks you whether to resume.",
    isOutdated(report) && "Ask for a review, and Pi asks you whether to open the next plan.",
    isSpent && "Once the findings are fixed, ask for a review, and Pi asks you whether to open the next plan.",
    isBlocked && "If a finding is wrong, /review-dismiss ID overrules it.",
    edits.some(({ undone }) => undone)
      ? "/review-redo brings the corrector's edits back."
      : edits.length > 0 && "/review-diff shows the corrector's edits, and /review-undo takes them back.",
  ];
  return hints.filter((line) => typeof line === "string");
}
