/** @module Interface review-budget:policy/stops@0.2.0 **/
export function onPrompt(prompt: Signal, memory: Memory): Memory;
export function beforeStop(stop: Stopping, memory: Memory): Decided;
export function afterStop(stop: Stopping, outcome: Outcome | undefined, memory: Memory): Responded;
export function owedCommits(moves: Array<Move>, memory: Memory): Array<OwnCommit>;
export function onClose(conversation: string, memory: Memory): Memory;
export type OwnCommit = import('./review-budget-policy-requests.js').OwnCommit;
export type Run = import('./review-budget-policy-requests.js').Run;
export type Outcome = import('./review-budget-policy-reports.js').Outcome;
export type Memory = Uint8Array;
export interface Move {
  commit: string,
  reason: string,
}
export interface Checkout {
  root: string,
  branch?: string,
  moves: Array<Move>,
  fingerprint?: string,
}
export interface Signal {
  conversation: string,
  promptId?: string,
  text: string,
  checkout: Checkout,
  unixMs: bigint,
}
export interface Stopping {
  signal: Signal,
  agent: string,
  wasSentBack: boolean,
  tasks: Array<string>,
}
export interface StopReview {
  plan?: string,
  run: Run,
}
export type Decision = DecisionNothing | DecisionPutOff | DecisionReview;
export interface DecisionNothing {
  tag: 'nothing',
}
export interface DecisionPutOff {
  tag: 'put-off',
  val: string,
}
export interface DecisionReview {
  tag: 'review',
  val: StopReview,
}
export type Response = ResponseNothing | ResponseTell | ResponseWarn | ResponseSendBack;
export interface ResponseNothing {
  tag: 'nothing',
}
export interface ResponseTell {
  tag: 'tell',
}
export interface ResponseWarn {
  tag: 'warn',
  val: string,
}
export interface ResponseSendBack {
  tag: 'send-back',
  val: string,
}
export interface Decided {
  decision: Decision,
  memory: Memory,
}
export interface Responded {
  response: Response,
  memory: Memory,
}
