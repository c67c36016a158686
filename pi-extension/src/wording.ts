// What people are told in place of the interface's names, as the command line words it.

import type { Report } from "./harness.ts";

const WORDS: Record<string, string> = {
  initial: "first review",
  correction1: "first correction",
  review1: "second review",
  correction2: "second correction",
  review2: "third review",
  active: "blocking",
  archived: "left open",
  "closed with tbr": "closed",
  "tbr write blocked": "not archived yet",
};

/** A step, a status, a finding's state or a hold's kind, as the JSON or the component spells it. */
export function plain(name: string): string {
  const words = name.toLowerCase().replace(/[-_]/g, " ");
  return WORDS[words] ?? words;
}

/** Shows what would steer a terminal, break a line or reorder text. */
export function inert(text: string): string {
  const escaped = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text.replaceAll("\t", "    ").replace(/[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, escaped);
}

export const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** What a pass leaves open, as the end of a sentence; else empty. */
export function leftOpen(findings: number, followups: number): string {
  const some = (count: number, noun: string) => (count === 0 ? [] : [counted(count, noun)]);
  const open = [...some(findings, "finding"), ...some(followups, "follow-up review")];
  return open.length === 0 ? "" : `, with ${open.join(" and ")} left open`;
}

export function leftOpenBy(report: Report): string {
  if (report.status !== "APPROVED" && !report.overruled) return "";
  const findings = report.findings?.filter(({ state }) => state === "archived") ?? [];
  return leftOpen(findings.length, report.gates?.filter(({ followup }) => followup).length ?? 0);
}

/** The plan has ended, and the change has moved on. */
export function isOutdated({ status, gates = [] }: Report): boolean {
  return status === "STALE" && gates.some(({ outdated }) => outdated);
}
