/** @module Interface review-budget:policy/pidex@0.2.0 **/
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function registryRoot(entry: Uint8Array, id: string, archives: string): string;
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function chooseAuthority(project: string, candidates: Array<Candidate>): number | undefined;
export type Error = import('./review-budget-policy-types.js').Error;
export type Gate = import('./review-budget-policy-types.js').Gate;
export interface OpenedPlan {
  plan: string,
  project: string,
}
export interface ReviewedGate {
  plan: string,
  gate: Gate,
}
export interface Contents {
  opening?: OpenedPlan,
  ended: boolean,
  ours: boolean,
  reviewed: Array<ReviewedGate>,
}
export interface Candidate {
  location: string,
  keyed: boolean,
  pointedAt: boolean,
  project?: string,
  reviewed: boolean,
}

export class Survey implements Disposable {
  constructor()
  read(bytes: Uint8Array): void;
  finish(): Contents;
  [Symbol.dispose](): void;
}
