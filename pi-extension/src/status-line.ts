// The budget in Pi's status line, as the component in this process reads it from the history.
// Only the harness can say whether an ending still holds, since it sees the files and the dismissals.

import { Refusal, type reports, runSession } from "@review-budget/sdk";
import { Harness, type Report } from "./harness.ts";
import { readHistory } from "./history.ts";
import { policy } from "./policy.ts";
import { leftOpen, plain } from "./wording.ts";

export async function statusLine(folder: string): Promise<string | undefined> {
  try {
    const history = await readHistory(folder);
    if (!history) return undefined;
    const { gates, findings } = await runSession(policy, { history, goal: { tag: "status" }, caller: "host-agent" });
    const mayDiffer = findings.length > 0 || gates.some(({ status }) => status !== "open");
    const now = mayDiffer ? await new Harness(folder).status() : undefined;
    if (now && !now.gates) throw new Error(now.code);
    return gates.map((gate) => `${gate.gate} ${standing(gate, now)}: ${spent(gate)}`).join(" · ");
  } catch (error) {
    return `review: ${error instanceof Refusal ? error.code : "history unreadable"}`;
  }
}

function standing({ gate, status, followup }: reports.GateReport, now: Report | undefined): string {
  const present = now?.gates?.find((report) => report.gate === gate);
  if (now?.status === "STALE" && present?.outdated) return "stale";
  if (present?.overruled) return "overruled";
  const archived = now?.findings?.filter((finding) => finding.gate === gate && finding.state === "archived") ?? [];
  return plain(status) + (status === "open" ? "" : leftOpen(archived.length, Number(followup)));
}

function spent({ reviews, reviewsMax, corrections, correctionsMax }: reports.GateReport): string {
  return `${reviews}/${reviewsMax} reviews, ${corrections}/${correctionsMax} corrections`;
}
