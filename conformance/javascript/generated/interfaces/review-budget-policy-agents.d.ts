/** @module Interface review-budget:policy/agents@0.2.0 **/
export function builtIn(): Array<Agent>;
export function isTooOld(name: string, version: string): boolean;
export function formats(): Array<Format>;
export type Format = import('./review-budget-policy-types.js').Format;
export interface Agent {
  name: string,
  oldest: string,
  tested: string,
}
