/** @module Interface review-budget:policy/exec@0.2.0 **/
export type Error = import('./review-budget-policy-types.js').Error;
export type Limits = import('./review-budget-policy-types.js').Limits;
export type Moment = import('./review-budget-policy-types.js').Moment;
export type Request = import('./review-budget-policy-requests.js').Request;
export type Resume = import('./review-budget-policy-requests.js').Resume;
export type Reply = import('./review-budget-policy-actions.js').Reply;
export type Turn = import('./review-budget-policy-actions.js').Turn;
export interface ExecOrder {
  task: string,
  provider: string,
  fallback?: string,
  limits: Limits,
  resume?: Resume,
}

export class ExecTask implements Disposable {
  constructor(order: ExecOrder, request: Request)
  /**
  * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
  */
  next(reply: Reply, now: Moment): Turn;
  [Symbol.dispose](): void;
}
