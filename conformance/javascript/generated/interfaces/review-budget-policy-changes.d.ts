/** @module Interface review-budget:policy/changes@0.2.0 **/
export function withhold(scope: Scope, edits: Array<Edit>): Array<boolean>;
export interface Scope {
  exclude: Array<string>,
  reserved: Array<string>,
  archive: Array<string>,
  byproducts: Array<string>,
}
/**
 * # Variants
 * 
 * ## `"added"`
 * 
 * ## `"modified"`
 * 
 * ## `"removed"`
 * 
 * ## `"nested"`
 * 
 * ## `"overlooked"`
 */
export type EditKind = "added" | "modified" | "removed" | "nested" | "overlooked";
export interface Edit {
  path: Uint8Array,
  kind: EditKind,
}
/**
 * # Variants
 * 
 * ## `"regular"`
 * 
 * ## `"executable"`
 * 
 * ## `"link"`
 * 
 * ## `"submodule"`
 */
export type FileMode = "regular" | "executable" | "link" | "submodule";
export interface Version {
  path: Uint8Array,
  mode: FileMode,
  id: string,
  empty: boolean,
}
export interface Difference {
  old?: Version,
  "new"?: Version,
}
export interface ContentPair {
  old?: string,
  "new"?: string,
  extension: string,
}
export interface DiffRequest {
  pairs: Array<ContentPair>,
  asText: boolean,
}
export type ContentDiff = ContentDiffHunks | ContentDiffSamples;
export interface ContentDiffHunks {
  tag: 'hunks',
  val: Uint8Array,
}
export interface ContentDiffSamples {
  tag: 'samples',
  val: Array<Uint8Array>,
}
export interface Branches {
  refs: Array<string>,
  remoteDefault?: string,
}
export interface Revision {
  commit: string,
  fullRef?: string,
}
