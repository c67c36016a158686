// For the benchmark: prints how many milliseconds Pi's loader takes from nothing to the status line.

import assert from "node:assert/strict";
import { join } from "node:path";
import { discoverAndLoadExtensions } from "@earendil-works/pi-coding-agent";

const cwd = process.cwd();
let line = "";
const context = {
  cwd,
  hasUI: true,
  ui: { notify: assert.fail, setStatus: (_: string, text: string) => (line = text) },
};

const started = performance.now();
const { extensions, errors } = await discoverAndLoadExtensions([join(import.meta.dirname, "src/index.ts")], cwd);
assert.deepEqual(errors, []);
for (const handle of extensions[0].handlers.get("session_start") ?? []) await handle({}, context);
console.log(performance.now() - started);
assert.match(line, /3\/3 reviews/);
