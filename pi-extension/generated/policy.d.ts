// world root:component/root
export * as types from './interfaces/review-budget-policy-types.js'; // export review-budget:policy/types@0.2.0
export * as changes from './interfaces/review-budget-policy-changes.js'; // export review-budget:policy/changes@0.2.0
export * as documents from './interfaces/review-budget-policy-documents.js'; // export review-budget:policy/documents@0.2.0
export * as requests from './interfaces/review-budget-policy-requests.js'; // export review-budget:policy/requests@0.2.0
export * as reports from './interfaces/review-budget-policy-reports.js'; // export review-budget:policy/reports@0.2.0
export * as actions from './interfaces/review-budget-policy-actions.js'; // export review-budget:policy/actions@0.2.0
export * as rulings from './interfaces/review-budget-policy-rulings.js'; // export review-budget:policy/rulings@0.2.0
export * as lifecycle from './interfaces/review-budget-policy-lifecycle.js'; // export review-budget:policy/lifecycle@0.2.0
export * as output from './interfaces/review-budget-policy-output.js'; // export review-budget:policy/output@0.2.0
export * as naming from './interfaces/review-budget-policy-naming.js'; // export review-budget:policy/naming@0.2.0
export * as agents from './interfaces/review-budget-policy-agents.js'; // export review-budget:policy/agents@0.2.0
export * as stops from './interfaces/review-budget-policy-stops.js'; // export review-budget:policy/stops@0.2.0
export * as exec from './interfaces/review-budget-policy-exec.js'; // export review-budget:policy/exec@0.2.0
export * as pidex from './interfaces/review-budget-policy-pidex.js'; // export review-budget:policy/pidex@0.2.0
/** Permanently stop this instance and dispose guest-owned host resources. */
export const _util: { stop(): void; whenIdle(): Promise<void>;  /** Test whether a value is a declared WIT result error from this instance. */
isComponentError(value: unknown): value is Error & { readonly payload: unknown }; };
