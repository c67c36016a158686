/** @module Interface review-budget:policy/types@0.2.0 **/
/**
 * # Variants
 * 
 * ## `"critic"`
 * 
 * ## `"code-review"`
 * 
 * ## `"security"`
 * 
 * ## `"qa"`
 */
export type Gate = "critic" | "code-review" | "security" | "qa";
/**
 * # Variants
 * 
 * ## `"initial"`
 * 
 * ## `"correction1"`
 * 
 * ## `"review1"`
 * 
 * ## `"correction2"`
 * 
 * ## `"review2"`
 */
export type Step = "initial" | "correction1" | "review1" | "correction2" | "review2";
/**
 * # Variants
 * 
 * ## `"reviewer"`
 * 
 * ## `"corrector"`
 * 
 * ## `"secondary"`
 * 
 * ## `"adjudicator"`
 * 
 * ## `"worker"`
 * 
 * ## `"verifier"`
 */
export type Role = "reviewer" | "corrector" | "secondary" | "adjudicator" | "worker" | "verifier";
export type Format = string;
export type Environment = Array<[string, string]>;
export interface Moment {
  unixMs: bigint,
  utcOffsetSeconds: number,
}
export interface Usage {
  turns: number,
  inputTokens: bigint,
  outputTokens: bigint,
  costUsd: number,
}
export interface Limits {
  timeoutMs?: bigint,
  stallMs?: bigint,
  turns?: number,
  tokens?: bigint,
  costUsd?: number,
}
/**
 * # Variants
 * 
 * ## `"completed"`
 * 
 * ## `"no-final-text"`
 * 
 * ## `"incomplete-stream"`
 * 
 * ## `"turn-limit"`
 * 
 * ## `"auth"`
 * 
 * ## `"rate-limit"`
 * 
 * ## `"quota"`
 * 
 * ## `"transient"`
 * 
 * ## `"input-too-large"`
 * 
 * ## `"configuration"`
 * 
 * ## `"killed"`
 */
export type EndingClass = "completed" | "no-final-text" | "incomplete-stream" | "turn-limit" | "auth" | "rate-limit" | "quota" | "transient" | "input-too-large" | "configuration" | "killed";
/**
 * # Variants
 * 
 * ## `"timeout"`
 * 
 * ## `"stall"`
 * 
 * ## `"turn-limit"`
 * 
 * ## `"over-budget"`
 * 
 * ## `"lingered"`
 * 
 * ## `"fault"`
 * 
 * ## `"aborted"`
 * 
 * ## `"abandoned"`
 */
export type Stop = "timeout" | "stall" | "turn-limit" | "over-budget" | "lingered" | "fault" | "aborted" | "abandoned";
export interface Unmasked {
  reply: string,
  secrets: Array<string>,
}
export interface Ending {
  "class": EndingClass,
  reason: string,
  retry: boolean,
  resetAt?: bigint,
  reply: string,
  unmasked?: Unmasked,
  diagnostics: string,
  exitCode?: number,
  stop?: Stop,
  usage: Usage,
  elapsedMs: bigint,
  skippedLines: number,
}
/**
 * # Variants
 * 
 * ## `"critical"`
 * 
 * ## `"security"`
 * 
 * ## `"high"`
 * 
 * ## `"medium"`
 * 
 * ## `"low"`
 * 
 * ## `"info"`
 */
export type Severity = "critical" | "security" | "high" | "medium" | "low" | "info";
/**
 * # Variants
 * 
 * ## `"active"`
 * 
 * ## `"advice"`
 * 
 * ## `"fixed"`
 * 
 * ## `"withdrawn"`
 * 
 * ## `"archived"`
 * 
 * ## `"dismissed"`
 * 
 * ## `"resolved"`
 */
export type FindingState = "active" | "advice" | "fixed" | "withdrawn" | "archived" | "dismissed" | "resolved";
export interface Dismissed {
  id: string,
  reason: string,
}
export interface Finding {
  id: string,
  gate: Gate,
  severity: Severity,
  title: string,
  detail: string,
  file?: string,
  line?: number,
  state: FindingState,
  source: string,
  answer?: string,
  disputed: boolean,
  archiveId?: string,
  seenIn?: string,
  dismissal?: Dismissed,
}
export interface Head {
  rows: number,
  hash: string,
}
/**
 * # Variants
 * 
 * ## `"identity-invalid"`
 * 
 * ## `"configuration-invalid"`
 * 
 * ## `"configuration-untrusted"`
 * 
 * ## `"base-missing"`
 * 
 * ## `"base-unknown"`
 * 
 * ## `"already-recorded"`
 * 
 * ## `"merge-unfinished"`
 * 
 * ## `"provider-unsafe"`
 * 
 * ## `"no-agent"`
 * 
 * ## `"authority-not-found"`
 * 
 * ## `"context-mismatch"`
 * 
 * ## `"history-invalid"`
 * 
 * ## `"history-torn"`
 * 
 * ## `"history-too-new"`
 * 
 * ## `"history-full"`
 * 
 * ## `"history-split"`
 * 
 * ## `"dispatch-denied"`
 * 
 * ## `"entered-uncertain"`
 * 
 * ## `"accepted-uncertain"`
 * 
 * ## `"returned-uncertain"`
 * 
 * ## `"resume-invalid"`
 * 
 * ## `"resume-unconfirmed"`
 * 
 * ## `"caller-refused"`
 * 
 * ## `"successor-refused"`
 * 
 * ## `"not-found"`
 * 
 * ## `"edits-conflict"`
 * 
 * ## `"project-changed"`
 * 
 * ## `"document-invalid"`
 * 
 * ## `"too-large"`
 * 
 * ## `"host-failed"`
 * 
 * ## `"out-of-order"`
 */
export type ErrorCode = "identity-invalid" | "configuration-invalid" | "configuration-untrusted" | "base-missing" | "base-unknown" | "already-recorded" | "merge-unfinished" | "provider-unsafe" | "no-agent" | "authority-not-found" | "context-mismatch" | "history-invalid" | "history-torn" | "history-too-new" | "history-full" | "history-split" | "dispatch-denied" | "entered-uncertain" | "accepted-uncertain" | "returned-uncertain" | "resume-invalid" | "resume-unconfirmed" | "caller-refused" | "successor-refused" | "not-found" | "edits-conflict" | "project-changed" | "document-invalid" | "too-large" | "host-failed" | "out-of-order";
export interface Error {
  code: ErrorCode,
  message: string,
}
