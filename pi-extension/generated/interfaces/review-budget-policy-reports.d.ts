/** @module Interface review-budget:policy/reports@0.2.0 **/
export type Error = import('./review-budget-policy-types.js').Error;
export type Finding = import('./review-budget-policy-types.js').Finding;
export type Gate = import('./review-budget-policy-types.js').Gate;
export type Step = import('./review-budget-policy-types.js').Step;
export type Usage = import('./review-budget-policy-types.js').Usage;
/**
 * # Variants
 * 
 * ## `"approved"`
 * 
 * ## `"salvaged"`
 * 
 * ## `"closed-with-tbr"`
 * 
 * ## `"stale"`
 * 
 * ## `"open"`
 * 
 * ## `"nothing-to-review"`
 * 
 * ## `"changes-requested"`
 * 
 * ## `"aborted"`
 * 
 * ## `"deferred"`
 * 
 * ## `"held"`
 * 
 * ## `"tbr-write-blocked"`
 * 
 * ## `"error"`
 */
export type Status = "approved" | "salvaged" | "closed-with-tbr" | "stale" | "open" | "nothing-to-review" | "changes-requested" | "aborted" | "deferred" | "held" | "tbr-write-blocked" | "error";
/**
 * # Variants
 * 
 * ## `"primary-review-unavailable"`
 * 
 * ## `"essential-hold"`
 * 
 * ## `"user-decision-required"`
 * 
 * ## `"write-fence"`
 * 
 * ## `"deferred"`
 */
export type HoldKind = "primary-review-unavailable" | "essential-hold" | "user-decision-required" | "write-fence" | "deferred";
export interface Hold {
  id?: string,
  kind: HoldKind,
  gate?: Gate,
  step?: Step,
  reason: string,
  resetAt?: bigint,
  paths: Array<string>,
}
export interface DegradedLane {
  provider: string,
  reason: string,
}
export interface GateReport {
  gate: Gate,
  status: Status,
  reviews: number,
  corrections: number,
  reviewsMax: number,
  correctionsMax: number,
  next?: Step,
  outdated: boolean,
  overruled: boolean,
  followup: boolean,
  degraded: Array<DegradedLane>,
  error?: Error,
}
/**
 * # Variants
 * 
 * ## `"binary"`
 * 
 * ## `"secret"`
 * 
 * ## `"excluded"`
 * 
 * ## `"submodule"`
 * 
 * ## `"overlooked"`
 * 
 * ## `"reserved"`
 * 
 * ## `"report"`
 * 
 * ## `"lock-file"`
 * 
 * ## `"generated"`
 */
export type Omission = "binary" | "secret" | "excluded" | "submodule" | "overlooked" | "reserved" | "report" | "lock-file" | "generated";
export interface LeftOut {
  path: string,
  reason: Omission,
}
export interface CorrectorEdits {
  gate: Gate,
  step: Step,
  before: string,
  after: string,
  files: Array<string>,
  uncommitted: Array<string>,
  undone: boolean,
}
export interface Outcome {
  plan: string,
  title: string,
  pipelineId?: string,
  status: Status,
  passes: boolean,
  mergeable: boolean,
  gates: Array<GateReport>,
  hold?: Hold,
  findings: Array<Finding>,
  edits: Array<CorrectorEdits>,
  leftOut: Array<LeftOut>,
  usage: Usage,
  launched: number,
  reviewed: boolean,
  reply?: string,
  notes: Array<string>,
}
export interface GateForecast {
  gate: Gate,
  reviewer: string,
  corrector?: string,
  others: Array<string>,
  parts: number,
  diffBytes: bigint,
}
export interface Forecast {
  plan: string,
  title: string,
  base: Array<string>,
  files: number,
  paths: Array<string>,
  linesAdded: number,
  linesRemoved: number,
  leftOut: Array<LeftOut>,
  gates: Array<GateForecast>,
  mostAgentRuns: number,
}
/**
 * # Variants
 * 
 * ## `"plan-opened"`
 * 
 * ## `"plan-succeeded"`
 * 
 * ## `"verify-passed"`
 * 
 * ## `"review-verify-failed"`
 * 
 * ## `"attempt-started"`
 * 
 * ## `"attempt-failed"`
 * 
 * ## `"review-retry"`
 * 
 * ## `"review-result"`
 * 
 * ## `"correction-result"`
 * 
 * ## `"lane-started"`
 * 
 * ## `"lane-result"`
 * 
 * ## `"lane-failed"`
 * 
 * ## `"hold"`
 * 
 * ## `"deferred"`
 * 
 * ## `"resumed"`
 * 
 * ## `"review-timeout-salvage"`
 * 
 * ## `"review-timeout-salvage-failed"`
 * 
 * ## `"gate-ended"`
 * 
 * ## `"operator"`
 * 
 * ## `"undone"`
 */
export type EventKind = "plan-opened" | "plan-succeeded" | "verify-passed" | "review-verify-failed" | "attempt-started" | "attempt-failed" | "review-retry" | "review-result" | "correction-result" | "lane-started" | "lane-result" | "lane-failed" | "hold" | "deferred" | "resumed" | "review-timeout-salvage" | "review-timeout-salvage-failed" | "gate-ended" | "operator" | "undone";
export interface Event {
  sequence: number,
  time: string,
  kind: EventKind,
  gate?: Gate,
  step?: Step,
  attempt?: string,
  provider?: string,
  code?: string,
  summary: string,
  usage?: Usage,
  elapsedMs?: bigint,
  attention: boolean,
  findings: Array<Finding>,
}
