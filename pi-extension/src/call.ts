// One call of a tool: the binary answers the model, and the person is asked what only they may decide.

import type { AgentToolResult, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { options, Tool } from "@review-budget/sdk";
import { type Filed, Harness, type Report } from "./harness.ts";
import { settleHolds } from "./hold.ts";
import { conversationOf } from "./intent.ts";
import { offerNextPlan } from "./next-plan.ts";

/** Those that the extension looks at. The binary defines and checks them. */
export interface Arguments {
  delegate?: boolean;
  disputes?: unknown[];
  gate?: string;
  step?: string;
}

/** What a result is drawn from. Pi keeps it in the session, and does not send it to the model. */
export interface Details {
  report: Report;
  /** The project's archive and ledger. */
  filed?: Filed;
}

type Result = AgentToolResult<Details>;

const DECLINED = "the person chose not to go on; do not try again unless they ask";

export async function call(tool: Tool, input: Arguments, harness: Harness, context: ExtensionContext): Promise<Result> {
  const conversation = conversationOf(context);
  const { content, isError, reports } = await harness.callTool(tool.name, input, conversation);
  const runAsPerson = (more: options.Run) =>
    harness.as("person", (client) => client.run({ conversation, reviewOnly: !input.delegate, ...more }));

  let report: Report = reports.plan;
  if (tool.name === "review_run") report = await offerNextPlan(report, runAsPerson, context);
  if (!tool.annotations?.readOnlyHint) report = await settleHolds(report, harness, context);
  if (report !== reports.plan) return afterDecision(report, context.cwd);
  return { content, isError, details: { report, filed: reports.backlog } };
}

/** A person's report has a hold's id and the way to more budget, so the model gets the status and how the run ended. */
async function afterDecision(report: Report, cwd: string): Promise<Result> {
  const { status, code, message, notes, declined, hold } = report;
  // With no signal, since an aborted run is to be reported too.
  const { structuredContent: standing } = await new Harness(cwd).callTool("review_status", {});
  const told = {
    ...standing,
    status,
    ...(code && { code, message }),
    ...(notes?.length && { notes }),
    ...(declined && { hint: DECLINED }),
  };
  // The model's shell can read the session's file, so the id and the hint stay out of that too.
  const details = { report: { ...report, hint: undefined, hold: hold && { ...hold, id: null } } };
  return { content: [{ type: "text", text: JSON.stringify(told) }], isError: Boolean(code), details };
}
