// The model's case against findings, which the next review weighs.

import type { Harness } from "./harness.ts";

export interface Dispute {
  id: string;
  evidence: string;
}

/** The author's answer. It uses up a correction even with no edit, so a mistaken one is refused here. */
export async function answerOf(disputes: Dispute[], harness: Harness): Promise<string> {
  const { gates = [], findings = [], message } = await harness.status();
  const due = gates.find(({ next }) => next?.startsWith("correction"))?.gate;
  const open = findings.filter(({ gate, state }) => gate === due && ["active", "advice"].includes(state));
  const ids = open.map(({ id }) => id);
  const lines = disputes.map(({ id, evidence }) => {
    const awaiting = ids.length > 0 ? `these await an answer: ${ids.join(", ")}` : "no finding awaits an answer";
    if (!ids.includes(id)) throw new Error(`${id} cannot be disputed; ${message ?? awaiting}. Nothing was spent.`);
    if (!evidence.trim()) throw new Error(`The dispute of ${id} needs evidence. Nothing was spent.`);
    return `${id}: disputed. ${evidence.trim().replace(/\s+/g, " ")}`;
  });
  return lines.join("\n").toWellFormed();
}
