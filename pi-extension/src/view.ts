// What the model gets to read. Fields are picked by name, so a new one stays out until it is added.

import { truncateHead } from "@earendil-works/pi-coding-agent";
import type { Filed, Report } from "./harness.ts";
import { hintForModel } from "./hints.ts";
import { leftOpenBy } from "./wording.ts";

/** What a result is drawn from. Pi keeps it in the session, and does not send it to the model. */
export interface Details {
  report: Report;
  /** The project's archive and ledger. */
  filed?: Filed;
}

interface View {
  /** A line above the fields, for what must not be overlooked. */
  headline?: string;
  fields: object;
}

const GATE_FIELDS = "gate status reviews corrections next outdated overruled degraded code message".split(" ");

const pick = (from: object, names: string[]) =>
  Object.fromEntries(Object.entries(from).filter(([name, value]) => names.includes(name) && value !== null));

function forModel(report: Report): View {
  const isApproved = report.status === "APPROVED";
  const openStates = ["active", "advice", ...(isApproved ? ["archived"] : [])];
  const fields = {
    ...pick(report, ["status", "plan", "mergeable", "code", "message", "notes"]),
    hint: hintForModel(report),
    gates: report.gates?.map((gate) => pick(gate, GATE_FIELDS)),
    hold: report.hold ? pick(report.hold, ["kind", "gate", "step", "reason", "reset_at", "paths"]) : undefined,
    findings: report.findings?.filter(({ state }) => openStates.includes(String(state))),
    edits: report.edits?.length ? report.edits.map((edit) => pick(edit, ["step", "files", "undone"])) : undefined,
    // Last, so that a long list cannot push a finding past the cut.
    left_out: report.left_out?.length ? report.left_out.map((file) => pick(file, ["path", "reason"])) : undefined,
  };
  const open = isApproved && leftOpenBy(report);
  return { headline: open ? `APPROVED${open}` : undefined, fields };
}

export function toolResult({ report, filed }: Details) {
  const listed = ({ findings, ...failure }: Report | Filed) => findings ?? forModel(failure).fields;
  const view: View = filed ? { fields: { branch: listed(report), filed: listed(filed) } } : forModel(report);
  const { headline, fields } = view;
  const { content, truncated } = truncateHead((headline ? `${headline}\n` : "") + JSON.stringify(fields, null, 1));
  const text = truncated ? `${content}\n[Cut short. \`review-budget --json status\` has the rest.]` : content;
  // The model's shell can read the session's file, so a hold's id stays out of that too.
  const details: Details = { report: { ...report, hold: report.hold && { ...report.hold, id: null } }, filed };
  return { content: [{ type: "text" as const, text }], details };
}
