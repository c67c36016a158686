// The only way to a branch's next plan: the person's answer to a dialog. Nothing here is for the model.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { options } from "@review-budget/sdk";
import type { Report } from "./harness.ts";
import { HAS_PERSON } from "./role.ts";
import { inert, isOutdated } from "./wording.ts";

type Run = (more: options.Run) => Promise<Report>;

/** If the run found its plan stale, asks whether to repeat it under the next one. */
export async function offerNextPlan(report: Report, runAsPerson: Run, context: ExtensionContext): Promise<Report> {
  const { ui, hasUI, signal } = context;
  if (!hasUI || !HAS_PERSON || !isOutdated(report) || report.launched) return report;
  const lines = [
    // They name the changed files, and say if the configuration is not the last plan's.
    ...(report.notes ?? []),
    "Yes opens the next plan, with three more reviews and two more corrections at each gate.",
  ];
  const title = inert(`${report.title} has changed since its review ended. Review it under a new plan?`);
  if (!(await ui.confirm(title, lines.map(inert).join("\n"), { signal }))) return { ...report, declined: true };
  return runAsPerson({ plan: report.plan, newPlan: true });
}
