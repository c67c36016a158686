// What `scripts/package` built.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";

export const PACKAGES = join(import.meta.dirname, "../../target/packages");

/** The paths of the files with such a name. There is at least one. */
export function built(pattern: RegExp): string[] {
  const names = readdirSync(PACKAGES).filter((name) => pattern.test(name));
  assert(names.length > 0, `no file in ${PACKAGES} matches ${pattern}`);
  return names.map((name) => join(PACKAGES, name));
}
