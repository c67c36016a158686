// What the model gets to read. Fields are picked by name, so a new one stays out until it is added.

import { truncateHead } from "@earendil-works/pi-coding-agent";
import type { Report } from "./harness.ts";

const pick = (from: object, names: string[]) =>
  Object.fromEntries(Object.entries(from).filter(([name, value]) => names.includes(name) && value !== null));

export function forModel(report: Report): object {
  return {
    ...pick(report, ["status", "plan", "mergeable", "code", "message", "hint", "notes"]),
    gates: report.gates?.map((gate) =>
      pick(gate, ["gate", "status", "reviews", "corrections", "next", "outdated", "degraded", "code", "message"]),
    ),
    hold: report.hold ? pick(report.hold, ["kind", "gate", "step", "reason", "reset_at", "paths"]) : undefined,
    findings: report.findings?.filter(({ state }) => state === "active" || state === "advice"),
    // Last, so that a long list cannot push a finding past the cut.
    left_out: report.left_out?.length ? report.left_out.map((file) => pick(file, ["path", "reason"])) : undefined,
  };
}

export function toolResult(view: object) {
  const { content, truncated } = truncateHead(JSON.stringify(view, null, 1));
  const text = truncated ? `${content}\n[Cut short. \`review-budget --json status\` has the rest.]` : content;
  return { content: [{ type: "text" as const, text }], details: undefined };
}
