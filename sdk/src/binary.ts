// Which `review-budget` to run.

import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const NAME = "review-budget";

export function findBinary(env: Record<string, string | undefined>): string {
  return env.REVIEW_BUDGET_BIN || installedBeside() || NAME;
}

/** Looked for from this file, and not from the folder under review, which could bring its own. */
function installedBeside(): string | undefined {
  const require = createRequire(import.meta.url);
  try {
    const manifest = require.resolve(`${NAME}/package.json`);
    const { bin } = require(manifest);
    return join(dirname(manifest), typeof bin === "string" ? bin : bin[NAME]);
  } catch {
    return undefined;
  }
}
