/** @module Interface review-budget:policy/naming@0.2.0 **/
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function planId(text: string): PlanName;
export function branchPlan(branch: string): string;
export function selectionPlan(branch: string | undefined, selection: Selection): string;
export function successorId(first: string, place: number): string;
export function projectKey(path: string): string;
export function remoteName(url: string): string;
export type Error = import('./review-budget-policy-types.js').Error;
export type Selection = import('./review-budget-policy-requests.js').Selection;
export interface PlanName {
  first: string,
  place?: number,
}
