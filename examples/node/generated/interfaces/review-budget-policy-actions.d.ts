/** @module Interface review-budget:policy/actions@0.2.0 **/
export type Ending = import('./review-budget-policy-types.js').Ending;
export type Environment = import('./review-budget-policy-types.js').Environment;
export type Error = import('./review-budget-policy-types.js').Error;
export type Format = import('./review-budget-policy-types.js').Format;
export type Gate = import('./review-budget-policy-types.js').Gate;
export type Head = import('./review-budget-policy-types.js').Head;
export type Limits = import('./review-budget-policy-types.js').Limits;
export type Role = import('./review-budget-policy-types.js').Role;
export type Step = import('./review-budget-policy-types.js').Step;
export type ArchiveItem = import('./review-budget-policy-documents.js').ArchiveItem;
export type Branches = import('./review-budget-policy-changes.js').Branches;
export type ContentDiff = import('./review-budget-policy-changes.js').ContentDiff;
export type DiffRequest = import('./review-budget-policy-changes.js').DiffRequest;
export type Difference = import('./review-budget-policy-changes.js').Difference;
export type Edit = import('./review-budget-policy-changes.js').Edit;
export type Revision = import('./review-budget-policy-changes.js').Revision;
export type Scope = import('./review-budget-policy-changes.js').Scope;
export type Event = import('./review-budget-policy-reports.js').Event;
export type Forecast = import('./review-budget-policy-reports.js').Forecast;
export type Outcome = import('./review-budget-policy-reports.js').Outcome;
export interface Part {
  number: number,
  count: number,
}
export interface Launch {
  token: string,
  pin?: string,
}
export type SnapshotSource = SnapshotSourceDisk | SnapshotSourceSandbox | SnapshotSourceIndex | SnapshotSourceCommit;
export interface SnapshotSourceDisk {
  tag: 'disk',
}
export interface SnapshotSourceSandbox {
  tag: 'sandbox',
  val: string,
}
export interface SnapshotSourceIndex {
  tag: 'index',
}
export interface SnapshotSourceCommit {
  tag: 'commit',
  val: string,
}
export interface SnapshotRequest {
  source: SnapshotSource,
  scope: Scope,
  include: Array<Uint8Array>,
}
export interface Snapshot {
  tree: string,
  commit: string,
  withheld: Array<Edit>,
  merging: boolean,
}
export interface Span {
  before: string,
  after: string,
}
export interface Restoration {
  span: Span,
  paths: Array<Uint8Array>,
}
export interface Transplant {
  edits: Span,
  onto: string,
}
export type Source = SourceDisk | SourceTree | SourceArtifact;
export interface SourceDisk {
  tag: 'disk',
}
export interface SourceTree {
  tag: 'tree',
  val: string,
}
export interface SourceArtifact {
  tag: 'artifact',
  val: string,
}
export interface TextFile {
  path: string,
  text: string,
}
export interface Job {
  token: string,
  role: Role,
  provider: string,
  gate?: Gate,
  step?: Step,
  part?: Part,
  command: Array<string>,
  environment: Environment,
  prompt: string,
  files: Array<TextFile>,
  format: Format,
  limits: Limits,
  fixedModel: boolean,
  sandbox?: string,
}
export interface FileRequest {
  path: string,
  source: Source,
}
export interface FileSearch {
  commit: string,
  folders: Array<Uint8Array>,
  names: Array<string>,
}
export interface FoundFile {
  path: Uint8Array,
  contents: Uint8Array,
}
export interface GuardedFile {
  path: string,
  digest?: string,
}
export interface Audit {
  projectUnchanged: boolean,
  configuration: Array<GuardedFile>,
  tampered: Array<string>,
}
export interface KeptSandbox {
  token: string,
  difference: Span,
}
export interface LaunchFailure {
  reason: string,
  mayPass: boolean,
}
export interface EndedJob {
  token: string,
  ending: Ending,
}
export interface NewCommit {
  parent: string,
  tree: string,
  files: Array<TextFile>,
  omit: Array<string>,
  message: string,
  marker: string,
  sparesStaged: boolean,
}
export type Action = ActionProceed | ActionPrepare | ActionStart | ActionWait | ActionInspect | ActionArchive | ActionAudit | ActionRead | ActionFind | ActionLog | ActionWrite | ActionSnapshot | ActionCompare | ActionDiff | ActionBranches | ActionResolve | ActionMergeBase | ActionApply | ActionTransplant | ActionRetain | ActionRule | ActionDiscard | ActionKeep | ActionCommit | ActionRestore | ActionFinish;
export interface ActionProceed {
  tag: 'proceed',
}
export interface ActionPrepare {
  tag: 'prepare',
  val: Job,
}
export interface ActionStart {
  tag: 'start',
  val: Launch,
}
export interface ActionWait {
  tag: 'wait',
  val: bigint | undefined,
}
export interface ActionInspect {
  tag: 'inspect',
  val: string,
}
export interface ActionArchive {
  tag: 'archive',
  val: Array<ArchiveItem>,
}
export interface ActionAudit {
  tag: 'audit',
}
export interface ActionRead {
  tag: 'read',
  val: FileRequest,
}
export interface ActionFind {
  tag: 'find',
  val: FileSearch,
}
export interface ActionLog {
  tag: 'log',
  val: Span,
}
export interface ActionWrite {
  tag: 'write',
  val: TextFile,
}
export interface ActionSnapshot {
  tag: 'snapshot',
  val: SnapshotRequest,
}
export interface ActionCompare {
  tag: 'compare',
  val: Span,
}
export interface ActionDiff {
  tag: 'diff',
  val: DiffRequest,
}
export interface ActionBranches {
  tag: 'branches',
}
export interface ActionResolve {
  tag: 'resolve',
  val: string,
}
export interface ActionMergeBase {
  tag: 'merge-base',
  val: Array<string>,
}
export interface ActionApply {
  tag: 'apply',
  val: Span,
}
export interface ActionTransplant {
  tag: 'transplant',
  val: Transplant,
}
export interface ActionRetain {
  tag: 'retain',
  val: string,
}
export interface ActionRule {
  tag: 'rule',
  val: string,
}
export interface ActionDiscard {
  tag: 'discard',
  val: string,
}
export interface ActionKeep {
  tag: 'keep',
  val: KeptSandbox,
}
export interface ActionCommit {
  tag: 'commit',
  val: NewCommit,
}
export interface ActionRestore {
  tag: 'restore',
  val: Restoration,
}
export interface ActionFinish {
  tag: 'finish',
  val: Result<Outcome, Error>,
}
export type Reply = ReplyDone | ReplyFailed | ReplyInterrupted | ReplyLaunchFailed | ReplyEnded | ReplyDead | ReplyUnknown | ReplyAudited | ReplyContent | ReplyFound | ReplyLogged | ReplyCaptured | ReplyCompared | ReplyDiffed | ReplyListed | ReplyResolved | ReplyLocated | ReplyConflicted;
export interface ReplyDone {
  tag: 'done',
}
export interface ReplyFailed {
  tag: 'failed',
  val: string,
}
export interface ReplyInterrupted {
  tag: 'interrupted',
}
export interface ReplyLaunchFailed {
  tag: 'launch-failed',
  val: LaunchFailure,
}
export interface ReplyEnded {
  tag: 'ended',
  val: EndedJob,
}
export interface ReplyDead {
  tag: 'dead',
}
export interface ReplyUnknown {
  tag: 'unknown',
}
export interface ReplyAudited {
  tag: 'audited',
  val: Audit,
}
export interface ReplyContent {
  tag: 'content',
  val: Uint8Array,
}
export interface ReplyFound {
  tag: 'found',
  val: Array<FoundFile>,
}
export interface ReplyLogged {
  tag: 'logged',
  val: Array<string>,
}
export interface ReplyCaptured {
  tag: 'captured',
  val: Snapshot,
}
export interface ReplyCompared {
  tag: 'compared',
  val: Array<Difference>,
}
export interface ReplyDiffed {
  tag: 'diffed',
  val: Array<ContentDiff>,
}
export interface ReplyListed {
  tag: 'listed',
  val: Branches,
}
export interface ReplyResolved {
  tag: 'resolved',
  val: Revision,
}
export interface ReplyLocated {
  tag: 'located',
  val: string,
}
export interface ReplyConflicted {
  tag: 'conflicted',
  val: Array<string>,
}
export interface Append {
  plan: string,
  pipelineId: string,
  after: Head,
  rows: string,
  head: Head,
}
export interface Turn {
  append?: Append,
  events: Array<Event>,
  forecast?: Forecast,
  action: Action,
}
export type Result<T, E> = { tag: 'ok', val: T } | { tag: 'err', val: E };
