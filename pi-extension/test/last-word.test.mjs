// What the person decides, what the model may only ask for, and what each of them reads.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { createProject, tool } from "./pi.mjs";
import {
  assertModelLearnedNoWayOut,
  NO,
  REFUSED_ARGUMENTS,
  REJECTS_FIRST,
  review,
  statuses,
  YES,
} from "./scenarios.mjs";

const delegated = tool("review_run", { delegate: true });
const shell = (command) => tool("bash", { command });

test("a second task gets the next plan only on the person's yes", async (t) => {
  const { converse, print, project, run, agentRuns, model } = await createProject(t, "");
  run("review-budget", "run", "--task", "Add up the totals");
  fs.writeFileSync(join(project, "tax.py"), "tax = 1\n");

  const insists = tool("review_run", { new_plan: true, confirm: true });
  const dispatch = tool("review_dispatch", { gate: "code-review", step: "initial" });
  const [insisted, ...unasked] = await print([insists, review, dispatch]);
  assert.match(insisted, REFUSED_ARGUMENTS);
  assert.deepEqual(statuses(unasked), ["STALE", "STALE"]);
  const nested = await converse([review], { environment: { REVIEW_BUDGET_ROLE: "host-agent" } });
  assert.deepEqual(statuses(nested.outputs), ["STALE"]);

  const declined = await converse([review], { answers: [NO] });
  assert.match(declined.dialogs[0].title, /^feature\/totals has changed since its review ended/);
  assert.match(declined.dialogs[0].message, /tax\.py/);
  assert.doesNotMatch(declined.dialogs[0].message, /configuration/);
  assert.match(JSON.parse(declined.outputs[0]).hint, /chose not to go on/);
  assert.deepEqual(new Set(declined.statusLines), new Set(["code-review stale: 1/3 reviews, 0/2 corrections"]));
  assert.equal(agentRuns().length, 1);

  const confirmed = await converse([review], { prompts: ["Add the tax."], answers: [YES] });
  assert.deepEqual([statuses(confirmed.outputs), agentRuns().length], [["APPROVED"], 2]);
  assert.match(agentRuns()[1].prompt, /> Add the tax\./);
  assert.equal(confirmed.statusLines.at(-1), "code-review approved: 1/3 reviews, 0/2 corrections");

  // The plan that is stale now is itself a successor.
  fs.appendFileSync(join(project, ".review-budget.toml"), "# Edited.\n");
  const third = await converse([review], { answers: [YES] });
  assert.match(third.dialogs[0].message, /configuration has changed.*\.review-budget\.toml/);
  assert.deepEqual([statuses(third.outputs), agentRuns().length], [["APPROVED"], 3]);
  assertModelLearnedNoWayOut(model);
});

test("a dispute reaches the reviewer, a mistaken one costs nothing, and the person's task stays", async (t) => {
  const { converse, run, agentRuns, status } = await createProject(t, REJECTS_FIRST);
  assert.throws(() => run("review-budget", "run", "--review-only", "--task", "Add up the totals"), { status: 9 });
  const withCorrector = `echo '{"answer": "F-1: disputed."}' | review-budget run --conversation -`;
  assert.throws(() => run("sh", "-c", withCorrector), { status: 2, stderr: /add --review-only/ });
  const dispute = (id, evidence, more) => tool("review_run", { disputes: [{ id, evidence }], ...more });
  const evidence = "Refunds are\nnegative amounts.";
  const mistakes = [dispute("F-7", evidence), dispute("F-1", " "), dispute("F-1", evidence, { delegate: true })];
  const { outputs } = await converse([...mistakes, review, dispute("F-1", evidence)]);

  assert.match(outputs[0], /F-7 cannot be disputed; these await an answer: F-1/);
  assert.match(outputs[1], /needs evidence/);
  assert.match(outputs[2], /leave `delegate` out/);
  assert.deepEqual([statuses(outputs.slice(3)), agentRuns().length], [["CHANGES_REQUESTED", "APPROVED"], 2]);
  assert.match(JSON.parse(outputs[3]).hint, /review_run.*`disputes`/);
  assert.match(agentRuns()[1].prompt, /disputes this.*Refunds are negative amounts\./s);
  assert.match(agentRuns()[1].prompt, /Task:\nAdd up the totals/);
  assert.deepEqual([status().findings[0].state, status().gates[0].corrections], ["withdrawn", 1]);
});

test("the person sees a correction, undoes it and dismisses its finding", async (t) => {
  const { converse, project, status, agentRuns, model } = await createProject(t, REJECTS_FIRST);
  const total = () => fs.readFileSync(join(project, "total.py"), "utf8").trim();
  const seen = await converse([delegated], { prompts: ["Review.", "/review-diff", "/review-undo", "/review-redo"] });
  assert.match(seen.notices[0], /^code-review, first correction\n.*\n-total = 1\n\+total = 2/s);
  assert.match(seen.notices[1], /\/review-redo brings/);
  assert.equal(total(), "total = 2");

  const prompts = ["/review-undo", ...["F-1", "F-9", "F-1"].map((id) => `/review-dismiss ${id}`), "Go on."];
  const answers = [{ cancelled: true }, { value: "Typo" }, { value: "--refunds come later" }];
  const { notices, statusLines, outputs } = await converse([tool("review_status")], { prompts, answers });
  assert.equal(notices[1], "Nothing was dismissed.");
  assert.match(notices[2], /F-9/);
  assert.match(notices[3], /^Dismissed: F-1\.\nfeature\/totals: you have dismissed all/);
  assert.match(statusLines.at(-1), /^code-review overruled:/);
  assert.match(JSON.parse(outputs[0]).hint, /person has dismissed/);
  assert.match(JSON.stringify(model.requests.at(-1)), /undid the corrector's edits.*--refunds come later/);
  assert.deepEqual([total(), status().mergeable, agentRuns().length], ["total = 1", true, 3]);
  assertModelLearnedNoWayOut(model);
});

test("the model can neither dismiss, undo nor open a scoped plan", async (t) => {
  const advice = '[[rule]]\nstep = "review1"\ndo = "approve"\nfindings = [{ severity = "Low", title = "No docs" }]\n';
  const { converse, project, run, status, agentRuns } = await createProject(t, advice + REJECTS_FIRST);
  run("git", "add", ".");
  run("git", "commit", "--message", "Add the total");
  run("review-budget", "run");
  run("git", "add", ".");
  const json = (...args) => JSON.parse(run("review-budget", "--json", ...args));
  const state = () => [status().findings, json("status", "--all").plans.length, json("dismiss", "--list").dismissals];
  const before = state();
  const { id, archive_id } = status().findings.find((finding) => finding.state === "archived");

  const commands = [
    ...[id, archive_id].map((name) => `dismiss ${name} --reason wrong`),
    ...["--staged", "--range HEAD~1..HEAD", "--path total.py"].map((scope) => `run ${scope}`),
    `fix ${archive_id}`,
    "undo",
  ];
  const refused = await converse(commands.map((words) => shell(`review-budget --json ${words}`)));
  assert.equal(refused.outputs.length, commands.length);
  for (const output of refused.outputs) assert.match(output, /REVIEW_CALLER_REFUSED/);

  const extras = { staged: true, range: "HEAD~1..HEAD", path: "total.py", fix: [archive_id], dismiss: [id] };
  const calls = [tool("review_run", extras), tool("review-dismiss", { id }), { text: `/review-dismiss ${id}` }];
  const { outputs } = await converse(calls);
  assert.match(outputs[0], REFUSED_ARGUMENTS);
  assert.match(outputs[1], /not found/);

  // As in a Pi that the model starts from its shell, where it could answer the dialog itself.
  const { notices } = await converse([], {
    prompts: [`/review-dismiss ${id}`, "/review-undo"],
    answers: [{ value: "wrong" }],
    environment: { REVIEW_BUDGET_ROLE: "host-agent" },
  });
  assert.equal(notices.filter((notice) => /only a person/.test(notice)).length, 2, notices.join("\n"));
  assert.deepEqual([state(), agentRuns().length], [before, 3]);
  assert.equal(fs.readFileSync(join(project, "total.py"), "utf8").trim(), "total = 2");
});

test("a terminal shows results in plain words, and an agent's text as text", async (t) => {
  const finding = '{ severity = "High", title = "**Total** ignores \\u001b]0;owned\\u0007refunds" }';
  const { watch, project } = await createProject(t, `[[rule]]\ndo = "reject"\nfindings = [${finding}]\n`);
  fs.writeFileSync(join(project, "\x1b]0;owned\x07.png"), Buffer.from([0, 1, 0]));
  const early = tool("review_dispatch", { gate: "code-review", step: "review1" });
  const written = await watch([tool("review_status"), review, early, tool("review_findings")]);

  assert(!written.includes("\x1b]0;owned"));
  const shown = stripVTControlCharacters(written);
  for (const expected of [
    /feature\/totals: nothing has been reviewed yet/,
    /feature\/totals: changes requested/,
    /code-review: open, 1 review, 0 corrections, next: first correction/,
    /F-1 blocking \(High\) \*\*Total\*\* ignores/,
    /No reviewer saw .*owned/,
    /\/review-dismiss ID overrules it/,
    /Review step code-review, second review/,
    /Left open in the project: 0 findings/,
  ]) {
    assert.match(shown, expected);
  }
  assert.doesNotMatch(shown, /"status"|CHANGES_REQUESTED|branch-feature/);
});
