// The only way past a hold: the person's answer to a dialog. Nothing here is for the model.

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { json } from "@review-budget/sdk";
import type { Harness, Report } from "./harness.ts";
import { inert, plain } from "./wording.ts";

/** Asks about each hold that the run meets, and gives the report that it ends with. */
export async function settleHolds(report: Report, harness: Harness, context: ExtensionContext): Promise<Report> {
  const { ui, hasUI, signal } = context;
  if (!hasUI || !report.hold) return report;
  const { plan } = report;
  const { hold } = await harness.as("person", (client) => client.status({ plan }));
  if (!hold?.id) return report;

  const title = `Resume the ${hold.gate} gate${hold.step ? ` at its ${plain(hold.step)}` : ""}?`;
  if (!(await ui.confirm(title, describe(hold), { signal }))) return { ...report, declined: true };
  const asksForWords = hold.kind === "USER_DECISION_REQUIRED";
  const answer = asksForWords ? await ui.input("Your answer to the agent", undefined, { signal }) : "";
  if (answer === undefined) return { ...report, declined: true };

  const resume = { plan, hold: hold.id, confirm: true, answer };
  const resumed = await harness.as("person", (client) => client.resume(resume));
  return settleHolds(resumed, harness, context);
}

function describe({ kind, reason, reset_at, paths }: json.Hold): string {
  const lines = [`Why it stopped (${plain(kind)}): ${reason}`];
  if (reset_at) lines.push(`The limit lifts at ${new Date(reset_at).toLocaleString()}.`);
  if (paths.length > 0) {
    lines.push(`Changed: ${paths.map((path) => JSON.stringify(path)).join(", ")}.`);
    lines.push("Yes keeps those changes. To undo them, first run `review-budget restore` in a terminal.");
  }
  return [...lines, "Yes allows up to two more attempts at this step, and then goes on."].map(inert).join("\n");
}
