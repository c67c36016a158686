// The branch's plan, and its history as the harness has it stored.

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CommandError, type History } from "@review-budget/sdk";
import { Harness } from "./harness.ts";
import { policy } from "./policy.ts";

const NO_PLAN_TO_SHOW = [
  "REVIEW_NOT_A_REPOSITORY",
  "REVIEW_NO_COMMITS",
  "REVIEW_PLAN_REQUIRED",
  "REVIEW_CALLER_REFUSED",
];

/** The first plan of the branch that is checked out, if one is. */
export async function branchPlan(folder: string): Promise<string | undefined> {
  const shown = await promisify(execFile)("git", ["branch", "--show-current"], { cwd: folder }).catch(() => undefined);
  const branch = shown?.stdout.trimEnd();
  return branch ? policy.naming.branchPlan(branch) : undefined;
}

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
