// Reports as people read them. Every line is made inert before it is coloured, and none is Markdown.

import type { Theme } from "@earendil-works/pi-coding-agent";
import type { json } from "@review-budget/sdk";
import type { Edits, Filed, Report } from "./harness.ts";
import { hintsForPerson } from "./hints.ts";
import { counted, inert, leftOpenBy, plain } from "./wording.ts";

type Colour = Parameters<Theme["fg"]>[0];
export type Line = [colour: Colour, text: string];

/** Until the person expands the result. */
const ITEMS_SHOWN = 10;
const DETAIL_LINES_SHOWN = 2;
const OPEN_FIRST = ["active", "archived", "advice"];

const MEANINGS: Record<string, string> = {
  OPEN: "the review is not finished",
  CLOSED_WITH_TBR: "the budget is spent, with findings left open; this is not approval",
  SALVAGED: "the verified work is committed, and its review is still owed",
  HELD: "stopped until you decide; no round was used",
  DEFERRED: "the review timed out and is put off; the work is kept",
  STALE: "changed since its review ended",
  SUPERSEDED: "a successor has taken its place",
  ABORTED: "stopped at your request",
  TBR_WRITE_BLOCKED: "the review is recorded, and its findings are not archived yet",
};

/** With no theme, plain text. */
export function paint(lines: Line[], theme?: Theme): string {
  return lines.map(([colour, text]) => (theme ? theme.fg(colour, inert(text)) : inert(text))).join("\n");
}

export function drawReport(report: Report, expanded: boolean): Line[] {
  const { hold, message, gates = [], findings = [], left_out = [], notes = [] } = report;
  const all = (colour: Colour, texts: string[]) => texts.map((text): Line => [colour, text]);
  const unseen = left_out.map(({ path, reason }): Line[] => [
    ["warning", `No reviewer saw ${path} (${plain(reason)})`],
  ]);
  const edited = editedFiles(report.edits ?? []).map((file): Line[] => [["text", `The corrector changed ${file}`]]);
  return [
    headline(report),
    ...all("error", report.title && message ? [message] : []),
    ...all("muted", report.pipeline_id ? gates.map(describeGate) : []),
    ...drawFindings(findings, expanded),
    ...all("warning", hold ? [`Why it stopped: ${hold.reason}`] : []),
    ...listed(unseen, expanded),
    ...listed(edited, expanded),
    ...all("text", notes),
    ...all("dim", hintsForPerson(report)),
  ];
}

function headline(report: Report): Line {
  const { status, title, message } = report;
  if (!title) return ["error", message ?? plain(status)];
  const say = (colour: Colour, meaning: string): Line => [colour, `${title}: ${meaning}${leftOpenBy(report)}`];
  if (report.overruled) return say("success", "you have dismissed all that blocked this change");
  if (report.running) return say("text", "a review is running");
  if (status === "OPEN") return say("text", report.pipeline_id ? MEANINGS.OPEN : "nothing has been reviewed yet");
  return say(status === "APPROVED" ? "success" : "warning", MEANINGS[status] ?? plain(status));
}

function describeGate({ gate, status, reviews, corrections, next, outdated, overruled, degraded }: json.Gate): string {
  const facts = [
    overruled ? "overruled" : `${plain(status)}${outdated ? " on an earlier change" : ""}`,
    counted(reviews, "review"),
    counted(corrections, "correction"),
    ...(next ? [`next: ${plain(next)}`] : []),
    ...degraded.map(({ provider }) => `no second opinion from ${provider}`),
  ];
  return `  ${gate}: ${facts.join(", ")}`;
}

function drawFindings(findings: json.Finding[], expanded: boolean): Line[] {
  // Each gate counts from F-1.
  const spansGates = findings.some(({ gate }) => gate !== findings[0].gate);
  const rank = ({ state }: json.Finding) =>
    OPEN_FIRST.includes(state) ? OPEN_FIRST.indexOf(state) : OPEN_FIRST.length;
  const draw = ({
    id,
    gate,
    state,
    severity,
    file,
    line,
    title,
    detail,
    disputed,
    dismissal,
  }: json.Finding): Line[] => {
    const isOpen = OPEN_FIRST.includes(state);
    const place = file ? `${file}${line ? `:${line}` : ""} ` : "";
    const standing = `${plain(state)}${disputed ? ", disputed" : ""}`;
    const more = dismissal ? `because: ${dismissal.reason}` : isOpen && detail !== title ? detail : "";
    const below = more ? more.split("\n").slice(0, expanded ? undefined : DETAIL_LINES_SHOWN) : [];
    return [
      [isOpen ? "text" : "muted", `  ${spansGates ? `${gate}/` : ""}${id} ${standing} (${severity}) ${place}${title}`],
      ...below.map((text): Line => ["dim", `    │ ${text}`]),
    ];
  };
  return listed(findings.toSorted((a, b) => rank(a) - rank(b)).map(draw), expanded);
}

function editedFiles(edits: Edits[]): string[] {
  const standing = edits.filter(({ undone }) => !undone);
  const uncommitted = new Set(standing.flatMap((edit) => edit.uncommitted));
  const files = new Set(standing.flatMap((edit) => edit.files));
  return [...files].map((file) => (uncommitted.has(file) ? `${file} (uncommitted)` : file));
}

/** The branch's findings, then what `findings` lists for the whole project. */
export function drawBacklog(branch: Report, filed: Filed, expanded: boolean): Line[] {
  const heading = (name: string, { findings, message }: Report | Filed): Line =>
    findings ? ["accent", `${name}: ${counted(findings.length, "finding")}`] : ["error", `${name}: ${message}`];
  const item = ({ id, severity, title }: json.Item): Line[] => [
    ["text", `  ${id} ${severity ? `(${severity}) ` : ""}${title}`],
  ];
  return [
    heading(branch.title ?? "This branch", branch),
    ...drawFindings(branch.findings ?? [], expanded),
    heading("Left open in the project", filed),
    ...listed(filed.findings?.map(item) ?? [], expanded),
  ];
}

export function drawPatches(edits: Edits[]): Line[] {
  if (edits.length === 0) return [["text", "No corrector has changed a file for this plan."]];
  const colours: Record<string, Colour> = { "+": "toolDiffAdded", "-": "toolDiffRemoved" };
  return edits.flatMap(({ gate, step, files, undone, patch }): Line[] => {
    const heading: Line = ["accent", `${gate}, ${plain(step)}`];
    if (undone) return [heading, ["text", "It is undone."]];
    if (!patch) return [heading, ["text", `It changed ${files.join(", ")}. Its snapshots are not on this machine.`]];
    const lines = patch.trimEnd().split("\n");
    return [heading, ...lines.map((text): Line => [colours[text[0]] ?? "toolDiffContext", text])];
  });
}

function listed(items: Line[][], expanded: boolean): Line[] {
  if (expanded || items.length <= ITEMS_SHOWN) return items.flat();
  return [...items.slice(0, ITEMS_SHOWN).flat(), ["dim", `  and ${items.length - ITEMS_SHOWN} more`]];
}
