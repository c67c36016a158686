// What the binary prints with `--json`. The manual's JSON page explains each field.

import type { reports, types } from "../generated/wit.js";

/** `closed-with-tbr` becomes `CLOSED_WITH_TBR`. */
type Shout<Name extends string> = Name extends `${infer First}-${infer Rest}`
  ? `${Uppercase<First>}_${Shout<Rest>}`
  : Uppercase<Name>;

export type Status = Shout<reports.Status>;
export type Severity = Capitalize<types.Severity>;

export interface Problem {
  code: string;
  message: string;
  hint?: string;
}

export interface Failure extends Problem {
  status: "ERROR" | "BUSY" | "ABORTED";
}

export interface Ok {
  status: "OK";
}

/** With the status `ERROR`, it also has the problem of the gate that failed. */
export interface Plan extends Partial<Problem> {
  status: Status;
  plan: string;
  title: string;
  pipeline_id: string | null;
  branch: string | null;
  successor: string | null;
  updated_at: string | null;
  working_ms: number;
  passes: boolean;
  mergeable: boolean;
  overruled: boolean;
  running?: boolean;
  launched: number;
  gates: Gate[];
  hold: Hold | null;
  findings: Finding[];
  edits: Edits[];
  left_out: LeftOut[];
  usage: Usage;
  notes: string[];
}

export interface Gate extends Partial<Problem> {
  gate: types.Gate;
  status: Status;
  reviews: number;
  corrections: number;
  next: types.Step | null;
  outdated: boolean;
  overruled: boolean;
  followup: boolean;
  degraded: { provider: string; reason: string }[];
}

export interface Hold {
  /** Null in an agent's shell. Keep it, and the plan's `hint`, from models. */
  id: string | null;
  kind: Shout<reports.HoldKind>;
  gate: types.Gate | null;
  step: types.Step | null;
  reason: string;
  reset_at: string | null;
  paths: string[];
}

/** The text fields come from an agent: show them as text, never as markup. */
export interface Finding {
  id: string;
  gate: types.Gate;
  severity: Severity;
  title: string;
  detail: string;
  file: string | null;
  line: number | null;
  state: types.FindingState;
  source: string;
  answer: string | null;
  disputed: boolean;
  archive_id: string | null;
  dismissal: { id: string; reason: string } | null;
}

export interface Edits {
  gate: types.Gate;
  step: types.Step;
  files: string[];
  uncommitted: string[];
  undone: boolean;
}

export interface LeftOut {
  path: string;
  reason: reports.Omission;
}

export interface Usage {
  turns: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
}

export interface Forecast extends Ok {
  plan: string;
  title: string;
  base: string[];
  files: string[];
  lines_added: number;
  lines_removed: number;
  left_out: LeftOut[];
  gates: {
    gate: types.Gate;
    reviewer: string;
    corrector: string | null;
    others: string[];
    parts: number;
    bytes: number;
  }[];
  most_agent_runs: number;
  unmetered: string[];
}

/** A plan among many. One that cannot be read has a problem, and no `gates`. */
export type Listed = (Plan | (Problem & { status: Status | Failure["status"]; gates?: undefined })) & {
  plan: string;
  running: boolean;
  /** The ids of its open ledger entries. */
  owed: string[];
  /** A command. Keep it from models. */
  next: string | null;
};

export interface Totals {
  plans: number;
  owed: number;
  working_ms: number;
  cost_usd: number;
}

export interface HeldTask {
  title: string;
  provider: string;
  held_at: string;
  hold: Pick<Hold, "id">;
  next: string | null;
}

export interface Overview extends Ok {
  plans: Listed[];
  tasks: HeldTask[];
  totals: Totals;
}

export interface Queue {
  /** The least favourable. */
  status: Listed["status"] | "OK";
  plans: (Listed & { branch: string; skipped: string | null; worktree: string | null })[];
  totals: Totals;
}

export interface Event {
  version: number;
  plan: string;
  sequence: number;
  time: string;
  event: reports.EventKind;
  gate: types.Gate | null;
  step: types.Step | null;
  attempt: string | null;
  provider: string | null;
  code: string | null;
  summary: string;
  usage: Usage | null;
  elapsed_ms: number | null;
  findings: Finding[];
}

/** An item of the archive, an entry of the ledger, or a finding that was asked for by its id. */
export interface Item {
  kind: "archive" | "ledger" | "finding";
  id: string;
  repeats: string[];
  open: boolean;
  title: string;
  detail: string;
  severity: Severity | null;
  location: string | null;
  plan: string | null;
  gate: string | null;
  origin: string | null;
  answer: string | null;
}

export interface Backlog extends Ok {
  findings: Item[];
}

export interface Patches extends Ok {
  plan: string;
  /** A `patch` is null if its snapshots are not on this machine. */
  edits: (Edits & { patch: string | null })[];
}

export interface Rows extends Ok {
  project: string;
  plan: string;
  rows: string;
  pipeline_id: string | null;
  head: types.Head | null;
  split: [gate: types.Gate, location: string][];
  fault: string | null;
}
