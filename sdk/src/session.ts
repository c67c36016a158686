// One session of a plan, from its stored rows to its outcome.

import { randomBytes } from "node:crypto";
import type { lifecycle, reports, requests, rulings, types } from "../generated/wit.js";
import { drive, type Host, Refusal } from "./loop.ts";
import type { Policy } from "./policy.ts";

const CHUNK_BYTES = 1 << 20;
const SEED_BYTES = 16;

/** A plan as its host has stored it. `pipelineId` and `head` are those of the latest append. */
export interface History extends Partial<lifecycle.Provenance> {
  project: string;
  plan: string;
  /** The `rows` of every append, joined. */
  rows: Uint8Array;
}

export interface Session extends Partial<Pick<requests.Request, "branch" | "context" | "environment">> {
  history: History;
  goal: requests.Goal;
  /** It has no default: say `person` only for a person. */
  caller: requests.Caller;
  settings?: Partial<requests.Settings>;
  rulings?: rulings.RulingLog;
}

/** Throws a `Refusal` if the component refuses. See `drive` for the host's part. */
export async function runSession(policy: Policy, session: Session, host: Host = {}): Promise<reports.Outcome> {
  const { history, goal, settings, rulings, context = {}, environment = environmentOf(process.env), ...rest } = session;
  const plan = new policy.lifecycle.Plan(history.project, history.plan);
  try {
    load(policy, plan, history);
    if (rulings) plan.consult(rulings);
    plan.begin(goal, {
      ...rest,
      settings: { configured: [], installed: [], ...settings },
      context,
      environment,
      seed: randomBytes(SEED_BYTES),
    });
    return await drive(plan, host);
  } catch (error) {
    throw policy._util.isComponentError(error) ? new Refusal(error.payload as types.Error) : error;
  } finally {
    plan[Symbol.dispose]();
  }
}

function load(policy: Policy, plan: lifecycle.Plan, { rows, witnesses = [], split = [], ...rest }: History): void {
  // The plan remembers damage: a session finishes with it, unless it opens a successor.
  const despiteDamage = (call: () => void) => {
    try {
      call();
    } catch (error) {
      if (!policy._util.isComponentError(error)) throw error;
    }
  };
  despiteDamage(() => {
    for (let at = 0; at < rows.length; at += CHUNK_BYTES) plan.read(rows.subarray(at, at + CHUNK_BYTES));
  });
  despiteDamage(() => plan.seal({ ...rest, witnesses, split }));
}

/** The goal `run`. Unless told otherwise, it drives the configured gates with their correctors. */
export function runGoal(run: Partial<requests.Run> = {}): requests.GoalRun {
  const defaults = { gates: [], ownCommits: [], done: false, commitFixes: false };
  return { tag: "run", val: { ...defaults, correction: { tag: "agent" }, succession: "never", ...run } };
}

/** The keys of `.review-budget.toml`, nested as its tables are. */
export interface Configuration {
  [key: string]: string | string[] | number | boolean | Configuration;
}

/** For `settings.configured`. */
export function settingsOf(configuration: Configuration): requests.Setting[] {
  return Object.entries(configuration).flatMap(([name, val]): requests.Setting[] => {
    const key = [name];
    if (typeof val === "string") return [{ key, value: { tag: "text", val } }];
    if (typeof val === "number") return [{ key, value: { tag: "number", val } }];
    if (typeof val === "boolean") return [{ key, value: { tag: "flag", val } }];
    if (Array.isArray(val)) return [{ key, value: { tag: "texts", val } }];
    return settingsOf(val).map((setting) => ({ ...setting, key: [name, ...setting.key] }));
  });
}

/** Variables such as `process.env`, as the component takes them. */
export function environmentOf(variables: Record<string, string | undefined>): types.Environment {
  return Object.entries(variables).filter((entry): entry is [string, string] => entry[1] !== undefined);
}
