/** @module Interface review-budget:policy/rulings@0.2.0 **/
export type Error = import('./review-budget-policy-types.js').Error;
export type Finding = import('./review-budget-policy-types.js').Finding;
export type Moment = import('./review-budget-policy-types.js').Moment;
export type Caller = import('./review-budget-policy-requests.js').Caller;
export interface Dismissal {
  id: string,
  plan: string,
  finding: Finding,
  time: string,
}

export class RulingLog implements Disposable {
  constructor()
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  read(lines: Uint8Array): void;
  noteResolved(items: Array<string>): void;
  dismissals(): Array<Dismissal>;
  isClosed(item: string): boolean | undefined;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  resolve(items: Array<string>, caller: Caller, now: Moment): string;
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  takeBack(dismissals: Array<string>, caller: Caller, now: Moment): string;
  [Symbol.dispose](): void;
}
