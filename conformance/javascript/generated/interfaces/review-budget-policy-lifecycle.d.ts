/** @module Interface review-budget:policy/lifecycle@0.2.0 **/
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function checkSettings(settings: Settings): void;
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function requirePerson(caller: Caller): void;
export type Error = import('./review-budget-policy-types.js').Error;
export type Gate = import('./review-budget-policy-types.js').Gate;
export type Head = import('./review-budget-policy-types.js').Head;
export type Moment = import('./review-budget-policy-types.js').Moment;
export type Caller = import('./review-budget-policy-requests.js').Caller;
export type Goal = import('./review-budget-policy-requests.js').Goal;
export type Request = import('./review-budget-policy-requests.js').Request;
export type Settings = import('./review-budget-policy-requests.js').Settings;
export type Reply = import('./review-budget-policy-actions.js').Reply;
export type Turn = import('./review-budget-policy-actions.js').Turn;
export type Event = import('./review-budget-policy-reports.js').Event;
export type ArchiveItem = import('./review-budget-policy-documents.js').ArchiveItem;
export type RulingLog = import('./review-budget-policy-rulings.js').RulingLog;
export interface SplitGate {
  gate: Gate,
  location: string,
}
export interface Provenance {
  pipelineId?: string,
  head?: Head,
  witnesses: Array<Head>,
  split: Array<SplitGate>,
  fault?: string,
}

export class Plan implements Disposable {
  constructor(project: string, id: string)
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  read(bytes: Uint8Array): void;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  seal(provenance: Provenance): void;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  intactLength(): bigint;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  journal(after: number): Array<Event>;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  archived(): Array<ArchiveItem>;
  consult(log: RulingLog): void;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  begin(goal: Goal, request: Request): void;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  next(reply: Reply, now: Moment): Turn;
  [Symbol.dispose](): void;
}
