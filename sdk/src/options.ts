// The flags of the binary's commands, in camel case. `review-budget COMMAND --help` explains each.

import type { types } from "../generated/wit.js";

/** The default is the plan of the branch that is checked out. */
export interface Target {
  plan?: string;
  staged?: boolean;
  range?: string;
  path?: string[];
  owed?: string;
}

export interface Opening {
  base?: string;
  spec?: string;
}

export interface Providers {
  reviewer?: string;
  corrector?: string;
}

/** What the person asked for, and what the author said last. */
export interface Conversation {
  words?: string;
  last_message?: string;
}

export interface Run extends Target, Opening, Providers {
  newPlan?: boolean;
  gate?: types.Gate[];
  done?: boolean;
  reviewOnly?: boolean;
  commitFixes?: boolean;
  task?: string;
  /** The `answer` is the author's, to the findings. */
  conversation?: Conversation & { answer?: string };
}

export interface Queue extends Providers {
  jobs?: number;
  maxCost?: number;
  until?: string;
  newPlan?: boolean;
  done?: boolean;
}

export interface Overview {
  since?: string;
}

export interface Log {
  plan?: string;
  after?: number;
}

export interface Status extends Target {
  check?: boolean;
}

export interface Open extends Opening {
  plan: string;
  pipelineId?: string;
  newPlan?: boolean;
  after?: string;
}

export interface Dispatch {
  plan: string;
  gate: types.Gate;
  step: types.Step;
  runFamily?: string;
  attemptId?: string;
  pipelineId?: string;
  task?: string;
  artifact?: string;
  done?: boolean;
  corrected?: boolean;
  answer?: string;
}

export interface Resume {
  hold: string;
  /** A person has said yes to this very hold. */
  confirm: boolean;
  answer?: string;
  plan?: string;
}

export interface Findings {
  plan?: string;
  all?: boolean;
  severity?: types.Severity;
  path?: string[];
}

export interface Dismiss extends Target {
  reason: string;
}

export interface Corrections extends Target {
  gate?: types.Gate;
  step?: types.Step;
}

export interface Undo extends Corrections {
  redo?: boolean;
}

/** Each value is joined to its flag, so that one which begins with a hyphen stays a value. */
export function flagsOf(options: object): string[] {
  return Object.entries(options).flatMap(([name, given]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const values = [given ?? []].flat().filter((value) => value !== false);
    return values.map((value) => (value === true ? flag : `${flag}=${value}`));
  });
}
