// Keeps the suite and the manual up with the WIT's actions and goals.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

function casesOf(path: string, variant: string): string[] {
  const [, body = ""] = read(path).match(new RegExp(`variant ${variant} \\{(.*?)\\n {4}\\}`, "s")) ?? [];
  const cases = [...body.matchAll(/^ +%?([a-z-]+)[(,]/gm)].map(([, name]) => name);
  assert(cases.length > 0, `${variant} was not found in ${path}`);
  return cases;
}

function assertHasAll(path: string, names: string[], spell: (name: string) => string): void {
  const text = read(path);
  const missing = names.filter((name) => !text.includes(spell(name)));
  assert.deepEqual(missing, []);
}

const actions = casesOf("wit/actions.wit", "action");
const goals = casesOf("wit/requests.wit", "goal");

test("the suite meets every action", () => {
  assertHasAll("conformance/suite.json", actions, (action) => `"action":{"tag":"${action}"`);
});

test("the suite pursues every goal", () => {
  assertHasAll("conformance/suite.json", goals, (goal) => `"lifecycle.plan.begin","args":[{"tag":"${goal}"`);
});

test("the manual names every action and goal", () => {
  assertHasAll("docs/embedding.md", [...actions, ...goals], (name) => `\`${name}\``);
});
