// Keeps the suite and the manual up with the WIT's actions.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const [, cases = ""] = read("wit/actions.wit").match(/variant action \{(.*?)\n {4}\}/s) ?? [];
const actions = [...cases.matchAll(/^ +%?([a-z-]+)[(,]/gm)].map(([, name]) => name);

function missingFrom(path: string, spell: (action: string) => string): string[] {
  assert(actions.includes("finish"), "the actions were not found in the WIT");
  const text = read(path);
  return actions.filter((action) => !text.includes(spell(action)));
}

test("the suite meets every action", () => {
  assert.deepEqual(
    missingFrom("conformance/suite.json", (action) => `"action":{"tag":"${action}"`),
    [],
  );
});

test("the manual names every action", () => {
  assert.deepEqual(
    missingFrom("docs/embedding.md", (action) => `\`${action}\``),
    [],
  );
});
