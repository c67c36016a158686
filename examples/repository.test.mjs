// The Node example on a real git repository.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createBareSandbox } from "../tests/clients/sandbox.mjs";

/** A branch with a commit and an untracked file. The agent keeps its prompts, and the options are shell commands. */
function createBranch(t, { corrects = "true", rewords = "cat" } = {}) {
  const { root, project, env, remove } = createBareSandbox();
  t.after(remove);
  const run = (program, ...args) => execFileSync(program, args, { cwd: project, env, encoding: "utf8", stdio: "pipe" });
  const sh = (script) => run("sh", "-ec", script);
  sh(`git init; echo 'total = 0' >sum.py; echo 'moved = 1' >old.py; echo '*.log' >.gitignore
    git add .; git commit -m Start; git switch --create totals
    echo 'total = gross' >sum.py; git commit -am Total; echo 'rate = 0.2' >größe.py`);
  const agent = `case $REVIEW_BUDGET_STEP in correction*) ${corrects};; esac; tee -a ../$REVIEW_BUDGET_STEP | "$0" | ${rewords}`;
  const command = [join(root, "state"), "sh", "-c", agent, join(import.meta.dirname, "agent.sh")];
  return {
    sh,
    review: () => run("node", join(import.meta.dirname, "node/host.ts"), "--repository=.", ...command),
    promptOf: (step) => fs.readFileSync(join(root, step), "utf8"),
  };
}

test("the reviewer is shown the change, which is mergeable until the next edit", (t) => {
  const { sh, review, promptOf } = createBranch(t);
  sh(`git mv old.py new.py; echo KEY=made-up >.env; head -c 64 /dev/zero >logo.png
    echo forced >forced.log; git add --force forced.log; echo ignored >ignored.log; git init nested`);
  const before = sh("git status --short");

  const printed = review();
  assert.match(printed, /\napproved\nmergeable\n$/);
  for (const unseen of [".env (secret)", "logo.png (binary)", "nested (submodule)"])
    assert(printed.includes(unseen), printed);
  const prompt = promptOf("initial");
  for (const shown of [/-total = 0\n.*\+total = gross/, /\+rate = 0\.2/, /größe/, /old\.py.*new\.py/, /\+forced/]) {
    assert.match(prompt, shown);
  }
  assert.doesNotMatch(prompt, /made-up|ignored\.log/);
  assert.equal(sh("git status --short"), before);

  sh("git add new.py größe.py; git commit -m Rest");
  assert.match(review(), /\napproved\nmergeable\n$/);
  sh("echo 'total = net' >sum.py");
  assert.match(review(), /\nstale\nnot mergeable\n$/);
});

test("a correction is reviewed, and is mergeable once it is committed", (t) => {
  const { sh, review, promptOf } = createBranch(t, { corrects: "echo 'total = gross - refunds' >sum.py" });
  sh("git add .; git commit -m Rate");
  assert.match(review(), /\napproved\nnot mergeable\n$/);
  assert.match(promptOf("review1"), /\+total = gross - refunds/);
  sh("git commit -am Refunds");
  assert.match(review(), /approved\nmergeable\n$/);
});

test("a large change is reviewed in parts", (t) => {
  const { sh, review, promptOf } = createBranch(t);
  sh(
    `for name in a b; do awk "BEGIN { for (n = 0; n < 4000; n++) print \\"a long enough line of $name\\", n }" >$name.py; done`,
  );
  assert.match(review(), /\nmergeable\n$/);
  for (const name of "ab") assert(promptOf("initial").includes(`line of ${name} 3999`), name);
});

test("a review that is still owed goes to the ledger, which is no part of the change", (t) => {
  const rewords = "sed 's/^verdict: APPROVED/&\\nfollowup_review_recommended: true/'";
  const { sh, review } = createBranch(t, { rewords });
  assert.match(review(), /\napproved\nmergeable\n$/);
  assert.match(sh("cat deferred-work.md"), /DW-1/);
});
