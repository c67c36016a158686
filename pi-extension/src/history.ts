// The branch's history, as the harness has it stored.

import { CommandError, type History } from "@review-budget/sdk";
import { Harness } from "./harness.ts";

const NO_PLAN_TO_SHOW = [
  "REVIEW_NOT_A_REPOSITORY",
  "REVIEW_NO_COMMITS",
  "REVIEW_PLAN_REQUIRED",
  "REVIEW_CALLER_REFUSED",
];

/** The history of the branch's latest plan, if it has one. */
export async function readHistory(folder: string): Promise<History | undefined> {
  // The rows hold the ids of holds, so only a person's call gets them. No model sees them here.
  const client = await new Harness(folder).client("person");
  try {
    const history = await client.history();
    return history.pipelineId || history.fault ? history : undefined;
  } catch (error) {
    if (error instanceof CommandError && NO_PLAN_TO_SHOW.includes(error.report.code)) return undefined;
    throw error;
  }
}
