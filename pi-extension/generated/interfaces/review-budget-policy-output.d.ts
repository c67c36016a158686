/** @module Interface review-budget:policy/output@0.2.0 **/
export function mask(text: string, environment: Environment): string;
export function maskCode(text: string): string;
export type Ending = import('./review-budget-policy-types.js').Ending;
export type Environment = import('./review-budget-policy-types.js').Environment;
export type Format = import('./review-budget-policy-types.js').Format;
export type Limits = import('./review-budget-policy-types.js').Limits;
export type Moment = import('./review-budget-policy-types.js').Moment;
export type Stop = import('./review-budget-policy-types.js').Stop;
/**
 * # Variants
 * 
 * ## `"stdout"`
 * 
 * ## `"stderr"`
 */
export type Channel = "stdout" | "stderr";
export interface Exit {
  code?: number,
  signal?: number,
  stop?: Stop,
  elapsedMs: bigint,
}
export interface Progress {
  activity: string,
  stop?: Stop,
}

export class Transcript implements Disposable {
  constructor(format: Format, limits: Limits, fixedModel: boolean, environment: Environment)
  feed(channel: Channel, bytes: Uint8Array): void;
  watch(elapsedMs: bigint): Progress;
  finish(exit: Exit, now: Moment): Ending;
  [Symbol.dispose](): void;
}
