/** @module Interface review-budget:policy/requests@0.2.0 **/
export type Environment = import('./review-budget-policy-types.js').Environment;
export type Gate = import('./review-budget-policy-types.js').Gate;
export type Step = import('./review-budget-policy-types.js').Step;
export type Scope = import('./review-budget-policy-changes.js').Scope;
export type Entry = import('./review-budget-policy-documents.js').Entry;
export type SettingValue = SettingValueText | SettingValueTexts | SettingValueNumber | SettingValueFlag;
export interface SettingValueText {
  tag: 'text',
  val: string,
}
export interface SettingValueTexts {
  tag: 'texts',
  val: Array<string>,
}
export interface SettingValueNumber {
  tag: 'number',
  val: number,
}
export interface SettingValueFlag {
  tag: 'flag',
  val: boolean,
}
export interface Setting {
  key: Array<string>,
  value: SettingValue,
}
export interface Configuration {
  paths: Array<string>,
  folder: string,
  borrowed?: string,
  digest: string,
  agreed: boolean,
}
export interface Workspace {
  root: string,
  versioned: boolean,
  scope: Scope,
  configuration: Configuration,
  ledger: string,
  exchange: string,
  sandboxes: string,
  isolation?: Array<string>,
}
export interface CommitRange {
  start: string,
  end?: string,
}
export interface Backlog {
  lastCommit: string,
  items: Array<Entry>,
}
export type SelectedWork = SelectedWorkBranch | SelectedWorkStaged | SelectedWorkRange | SelectedWorkBacklog;
export interface SelectedWorkBranch {
  tag: 'branch',
}
export interface SelectedWorkStaged {
  tag: 'staged',
  val: string,
}
export interface SelectedWorkRange {
  tag: 'range',
  val: CommitRange,
}
export interface SelectedWorkBacklog {
  tag: 'backlog',
  val: Backlog,
}
export interface Selection {
  work: SelectedWork,
  paths: Array<string>,
}
export interface Settings {
  configured: Array<Setting>,
  installed: Array<string>,
  spec?: string,
  base?: string,
  selection?: Selection,
  workspace?: Workspace,
}
/**
 * # Variants
 * 
 * ## `"person"`
 * 
 * ## `"host-agent"`
 * 
 * ## `"child"`
 */
export type Caller = "person" | "host-agent" | "child";
export type Correction = CorrectionAgent | CorrectionAuthor | CorrectionAnswered;
export interface CorrectionAgent {
  tag: 'agent',
}
export interface CorrectionAuthor {
  tag: 'author',
}
export interface CorrectionAnswered {
  tag: 'answered',
  val: string,
}
/**
 * # Variants
 * 
 * ## `"never"`
 * 
 * ## `"now"`
 * 
 * ## `"on-new-occasion"`
 */
export type Succession = "never" | "now" | "on-new-occasion";
export interface OwnCommit {
  commit: string,
  madeOn: string,
}
export interface Run {
  gates: Array<Gate>,
  correction: Correction,
  succession: Succession,
  occasion?: string,
  task?: string,
  words?: string,
  lastMessage?: string,
  ownCommits: Array<OwnCommit>,
  done: boolean,
  reviewer?: string,
  corrector?: string,
  commitFixes: boolean,
}
export interface Dispatch {
  gate: Gate,
  step: Step,
  runFamily?: string,
  attemptId?: string,
  task?: string,
  artifact?: string,
  done: boolean,
}
export interface Resume {
  holdId: string,
  confirmed: boolean,
  answer?: string,
}
export interface Dismiss {
  findings: Array<string>,
  reason: string,
}
export interface Undo {
  gate?: Gate,
  step?: Step,
}
/**
 * # Variants
 * 
 * ## `"preview"`
 * 
 * ## `"apply"`
 */
export type Repair = "preview" | "apply";
export type Goal = GoalStatus | GoalCheck | GoalOpen | GoalRun | GoalDryRun | GoalDispatch | GoalResume | GoalDismiss | GoalUndo | GoalRedo | GoalRecover | GoalRestore | GoalNote;
export interface GoalStatus {
  tag: 'status',
}
export interface GoalCheck {
  tag: 'check',
}
export interface GoalOpen {
  tag: 'open',
}
export interface GoalRun {
  tag: 'run',
  val: Run,
}
export interface GoalDryRun {
  tag: 'dry-run',
  val: Run,
}
export interface GoalDispatch {
  tag: 'dispatch',
  val: Dispatch,
}
export interface GoalResume {
  tag: 'resume',
  val: Resume,
}
export interface GoalDismiss {
  tag: 'dismiss',
  val: Dismiss,
}
export interface GoalUndo {
  tag: 'undo',
  val: Undo,
}
export interface GoalRedo {
  tag: 'redo',
}
export interface GoalRecover {
  tag: 'recover',
  val: Repair,
}
export interface GoalRestore {
  tag: 'restore',
  val: Repair,
}
export interface GoalNote {
  tag: 'note',
  val: string,
}
export interface Context {
  argument?: string,
  runningPi?: string,
  pidex?: string,
}
export interface Request {
  settings: Settings,
  caller: Caller,
  context: Context,
  branch?: string,
  seed: Uint8Array,
  environment: Environment,
}
