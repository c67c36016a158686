/** @module Interface review-budget:policy/documents@0.2.0 **/
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function readItem(text: Uint8Array, details: Uint8Array | undefined): Entry;
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function indexLine(text: Uint8Array): string;
export function index(lines: Array<string>): string;
export function originals(entries: Array<Entry>): Uint32Array;
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function readLedger(text: Uint8Array): Array<Entry>;
/**
 * @throws {globalThis.Error & { payload: Error }} The error of the result, as the `payload` of the thrown error.
 */
export function resolveEntry(text: Uint8Array, id: string, now: Moment): string;
export type Error = import('./review-budget-policy-types.js').Error;
export type Moment = import('./review-budget-policy-types.js').Moment;
export type Severity = import('./review-budget-policy-types.js').Severity;
export interface ArchiveItem {
  id: string,
  fileName: string,
  text: string,
  details?: string,
}
export interface Entry {
  id: string,
  open: boolean,
  title: string,
  detail: string,
  severity?: Severity,
  location?: string,
  plan?: string,
  gate?: string,
  origin: string,
  answer?: string,
}
