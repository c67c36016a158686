// world root:component/root
import type * as ReviewBudgetPolicyTypesExports from './interfaces/review-budget-policy-types.js'; // review-budget:policy/types@0.2.0
import type * as ReviewBudgetPolicyChangesExports from './interfaces/review-budget-policy-changes.js'; // review-budget:policy/changes@0.2.0
import type * as ReviewBudgetPolicyDocumentsExports from './interfaces/review-budget-policy-documents.js'; // review-budget:policy/documents@0.2.0
import type * as ReviewBudgetPolicyRequestsExports from './interfaces/review-budget-policy-requests.js'; // review-budget:policy/requests@0.2.0
import type * as ReviewBudgetPolicyReportsExports from './interfaces/review-budget-policy-reports.js'; // review-budget:policy/reports@0.2.0
import type * as ReviewBudgetPolicyActionsExports from './interfaces/review-budget-policy-actions.js'; // review-budget:policy/actions@0.2.0
import type * as ReviewBudgetPolicyRulingsExports from './interfaces/review-budget-policy-rulings.js'; // review-budget:policy/rulings@0.2.0
import type * as ReviewBudgetPolicyLifecycleExports from './interfaces/review-budget-policy-lifecycle.js'; // review-budget:policy/lifecycle@0.2.0
import type * as ReviewBudgetPolicyOutputExports from './interfaces/review-budget-policy-output.js'; // review-budget:policy/output@0.2.0
import type * as ReviewBudgetPolicyNamingExports from './interfaces/review-budget-policy-naming.js'; // review-budget:policy/naming@0.2.0
import type * as ReviewBudgetPolicyAgentsExports from './interfaces/review-budget-policy-agents.js'; // review-budget:policy/agents@0.2.0
import type * as ReviewBudgetPolicyStopsExports from './interfaces/review-budget-policy-stops.js'; // review-budget:policy/stops@0.2.0
import type * as ReviewBudgetPolicyExecExports from './interfaces/review-budget-policy-exec.js'; // review-budget:policy/exec@0.2.0
import type * as ReviewBudgetPolicyPidexExports from './interfaces/review-budget-policy-pidex.js'; // review-budget:policy/pidex@0.2.0
export interface ImportObject {
}
export interface Root {
  "review-budget:policy/types@0.2.0": typeof ReviewBudgetPolicyTypesExports,
  types: typeof ReviewBudgetPolicyTypesExports,
  "review-budget:policy/changes@0.2.0": typeof ReviewBudgetPolicyChangesExports,
  changes: typeof ReviewBudgetPolicyChangesExports,
  "review-budget:policy/documents@0.2.0": typeof ReviewBudgetPolicyDocumentsExports,
  documents: typeof ReviewBudgetPolicyDocumentsExports,
  "review-budget:policy/requests@0.2.0": typeof ReviewBudgetPolicyRequestsExports,
  requests: typeof ReviewBudgetPolicyRequestsExports,
  "review-budget:policy/reports@0.2.0": typeof ReviewBudgetPolicyReportsExports,
  reports: typeof ReviewBudgetPolicyReportsExports,
  "review-budget:policy/actions@0.2.0": typeof ReviewBudgetPolicyActionsExports,
  actions: typeof ReviewBudgetPolicyActionsExports,
  "review-budget:policy/rulings@0.2.0": typeof ReviewBudgetPolicyRulingsExports,
  rulings: typeof ReviewBudgetPolicyRulingsExports,
  "review-budget:policy/lifecycle@0.2.0": typeof ReviewBudgetPolicyLifecycleExports,
  lifecycle: typeof ReviewBudgetPolicyLifecycleExports,
  "review-budget:policy/output@0.2.0": typeof ReviewBudgetPolicyOutputExports,
  output: typeof ReviewBudgetPolicyOutputExports,
  "review-budget:policy/naming@0.2.0": typeof ReviewBudgetPolicyNamingExports,
  naming: typeof ReviewBudgetPolicyNamingExports,
  "review-budget:policy/agents@0.2.0": typeof ReviewBudgetPolicyAgentsExports,
  agents: typeof ReviewBudgetPolicyAgentsExports,
  "review-budget:policy/stops@0.2.0": typeof ReviewBudgetPolicyStopsExports,
  stops: typeof ReviewBudgetPolicyStopsExports,
  "review-budget:policy/exec@0.2.0": typeof ReviewBudgetPolicyExecExports,
  exec: typeof ReviewBudgetPolicyExecExports,
  "review-budget:policy/pidex@0.2.0": typeof ReviewBudgetPolicyPidexExports,
  pidex: typeof ReviewBudgetPolicyPidexExports,
  /** Permanently stop this instance and dispose guest-owned host resources. */
  readonly _util: { stop(): void; whenIdle(): Promise<void>;  /** Test whether a value is a declared WIT result error from this instance. */
  isComponentError(value: unknown): value is Error & { readonly payload: unknown }; };
}

/**
* Options accepted by `instantiate`.
*/
export interface InstantiateOptions {
  /**
  * Called with each trap of this instance as it happens, in whichever
  * task: including one a guest left running, which no call of the host's
  * would otherwise fail for. Not called for stopping the instance, which
  * it may do itself.
  */
  onTrap?: (error: WebAssembly.RuntimeError) => void;
  /** Runtime overrides for this instance. */
  shim?: {
    /** Platform globals used instead of those on `globalThis`. */
    globals?: {
      /**
      * The WebAssembly implementation used by this instance,
      * including by the default `instantiateCore`. Defaults to
      * `globalThis.WebAssembly`.
      */
      WebAssembly?: typeof WebAssembly;
    };
  };
}


/**
* Instantiates this component with the provided imports and
* returns a map of all the exports of the component.
*
* This function is intended to be similar to the
* `WebAssembly.Instantiate` constructor. The second `imports`
* argument is the "import object" for wasm, except here it
* uses component-model-layer types instead of core wasm
* integers/numbers/etc.
*
* The first argument to this function, `getCoreModule`, is
* used to compile core wasm modules within the component.
* Components are composed of core wasm modules and this callback
* will be invoked per core wasm module. The caller of this
* function is responsible for reading the core wasm module
* identified by `path` and returning its compiled
* `WebAssembly.Module` object. This would use the
* `WebAssembly.Module` constructor on the web, for example.
*
* The optional `options` argument configures instantiation; see
* `InstantiateOptions`.
*/
export function instantiate(
getCoreModule: (path: string) => WebAssembly.Module,
imports: ImportObject,
instantiateCore?: (module: WebAssembly.Module, imports: Record<string, any>) => WebAssembly.Instance,
options?: InstantiateOptions
): Root;
export function instantiate(
getCoreModule: (path: string) => WebAssembly.Module | Promise<WebAssembly.Module>,
imports: ImportObject,
instantiateCore?: (module: WebAssembly.Module, imports: Record<string, any>) => WebAssembly.Instance | Promise<WebAssembly.Instance>,
options?: InstantiateOptions
): Root | Promise<Root>;

