// A tool's call and result in Pi's terminal.

import type { AgentToolResult, Theme } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import type { Arguments, Details } from "./call.ts";
import { drawBacklog, drawReport, type Line, paint } from "./draw.ts";
import { counted, inert, plain } from "./wording.ts";

export function renderCall(label: string, input: Arguments, theme: Theme): Text {
  return new Text(`${theme.fg("toolTitle", theme.bold(label))} ${theme.fg("muted", inert(subjectOf(input)))}`, 0, 0);
}

/** The arguments may still be arriving, and are not checked yet. */
function subjectOf({ gate, step, disputes, delegate }: Arguments): string {
  if (gate && step) return `${gate}, ${plain(String(step))}`;
  if (disputes?.length) return `disputing ${counted(disputes.length, "finding")}`;
  return delegate ? "with the corrector" : "";
}

export function renderResult(
  { content, details }: AgentToolResult<Details | undefined>,
  { expanded, isPartial }: { expanded: boolean; isPartial: boolean },
  theme: Theme,
): Text {
  // Progress and a thrown error have only their text.
  const said = content.flatMap((block) => (block.type === "text" ? block.text.split("\n") : []));
  let lines = said.map((text): Line => [isPartial ? "muted" : "error", text]);
  if (details?.filed) lines = drawBacklog(details.report, details.filed, expanded);
  else if (details?.report) lines = drawReport(details.report, expanded);
  return new Text(paint(lines, theme), 0, 0);
}
