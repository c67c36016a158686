// The example workflow over the life of a pull request, with a scripted reviewer.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { built } from "./packages.ts";
import { jsonLines, Project } from "./project.mjs";
import { jobs, runWorkflow } from "./workflow-runner.mjs";

const RULINGS = "refs/review-budget-rulings/all";
const DISMISS = "/review-budget dismiss F-1 The till counts from one";

const rejects = (times) => `[[rule]]
do = "reject"
times = ${times}
findings = [{ severity = "High", title = "The till is off by one", file = "till.txt", line = 1 }]
`;

function pullRequest(t, scenario) {
  const project = Project.create(t);
  const remote = join(project.root, "remote.git");
  const config = `${project.scripted("reviewer", scenario)}[gate.code-review]\nreviewer = "reviewer"\n`;
  project.git("init", "--quiet", "--bare", remote);
  project.git("remote", "add", "origin", remote);
  project.branchFrom({ ".github/review-budget.toml": config });

  let drafts = 0;
  const pull = {
    project,
    runs: () => project.runsOf("reviewer"),
    onRemote: (...args) => project.git("-C", remote, ...args),
    stateRef: () => pull.onRemote("for-each-ref", "--format=%(refname)", "refs/review-budget-state/"),
    rulings: () => jsonLines(pull.onRemote("grep", "-h", "", RULINGS)),

    /** Another pull request with the same change. Returns the options that run the workflow for it. */
    twin(number) {
      project.git("push", "--quiet", "origin", `feature:twin-${number}`);
      return { number, branch: `twin-${number}` };
    },

    /** Rewrites the branch, so that the earlier head is gone. */
    push(files = {}) {
      project.git("reset", "--quiet", "--soft", "main");
      project.commit({ "till.txt": `draft ${++drafts}\n`, ...files });
      project.git("push", "--quiet", "--force", "origin", "main", "feature");
    },

    /** Only an approval, or a person who overrules the review, may pass the check. */
    async expect(description, command, options) {
      const run = await runWorkflow(project, command, options);
      assert.deepEqual(
        [run.description, run.state],
        [description, ["APPROVED", "OVERRULED"].includes(description) ? "success" : "failure"],
        run.log,
      );
      return run;
    },
  };
  pull.push();
  return pull;
}

test("the author's push is the correction, and an approval covers only what was reviewed", async (t) => {
  const pull = pullRequest(t, rejects(1));
  await pull.expect("REVIEW_AUTHORITY_NOT_FOUND", "check");

  const rejected = await pull.expect("OPEN", "review");
  assert.match(rejected.log, /^::error title=.*,file=till\.txt,line=1::The till is off by one$/m);
  assert.match(rejected.summary, /The till is off by one/);
  await pull.expect("OPEN", "review");
  pull.push();
  await pull.expect("OPEN", "check");
  assert.equal(pull.runs().length, 1);

  assert.equal((await pull.expect("APPROVED", "review")).context, "review-budget/main");
  assert.match(pull.runs()[1].prompt, /^ +-draft 1\n1 \+draft 2$/m);
  await pull.expect("APPROVED", "check");

  pull.push();
  await pull.expect("STALE", "review");
  await pull.expect("APPROVED", "new-plan");
  assert.deepEqual(
    pull.runs().map(({ step }) => step),
    ["initial", "review1", "initial"],
  );
});

test("the job installs a release's archive, and only the one whose checksum it was given", async (t) => {
  const pull = pullRequest(t, "");
  fs.rmSync(join(pull.project.bin, "review-budget"));
  const url = pathToFileURL(built(/\.tar\.gz$/)[0]).href;
  const [sha256] = fs.readFileSync(built(/\.sha256$/)[0], "utf8").split(" ");

  for (const wrong of ["0".repeat(64), ""]) {
    await pull.expect("ERROR", "review", { release: { url, sha256: wrong } });
  }
  assert.equal(pull.runs().length, 0);

  await pull.expect("APPROVED", "review", { release: { url, sha256 } });
});

test("a pull request gets three reviews, whatever configuration it brings", async (t) => {
  const pull = pullRequest(t, rejects(9));
  const lenient = '[provider.yes]\ncommand = ["true"]\nformat = "exit-code"\n[gate.code-review]\nreviewer = "yes"\n';

  for (const status of ["OPEN", "OPEN", "CLOSED_WITH_TBR", "STALE"]) {
    pull.push({ ".github/review-budget.toml": lenient, ".review-budget.toml": lenient });
    await pull.expect(status, "review");
  }

  assert.equal(pull.runs().length, 3);
});

test("a maintainer resumes a hold, with an id that works once", async (t) => {
  const pull = pullRequest(t, '[[rule]]\ndo = "blocked"\ntimes = 1\n');
  const [hold] = (await pull.expect("HELD", "review")).log.match(/hold-\w+/);
  await pull.expect("HELD", "review");

  await pull.expect("APPROVED", "resume", { inputs: { hold, answer: "--review it; $all of it" } });

  assert(pull.runs()[1].prompt.includes("--review it; $all of it"));
  await pull.expect("ERROR", "resume", { inputs: { hold } });
  assert.equal(pull.runs().length, 2);
});

for (const loss of ["deleted", "rolled back"]) {
  test(`a state that was ${loss} buys no review until a maintainer opens a successor`, async (t) => {
    const pull = pullRequest(t, rejects(2));
    await pull.expect("OPEN", "review");
    const [ref, earlier] = [pull.stateRef(), pull.onRemote("rev-parse", pull.stateRef())];
    pull.push();
    await pull.expect("OPEN", "review");
    pull.onRemote("update-ref", ...(loss === "deleted" ? ["-d", ref] : [ref, earlier]));
    pull.push();

    await pull.expect("ERROR", "review");
    await pull.expect("REVIEW_HISTORY_INVALID", "check");
    assert.equal(pull.runs().length, 2);

    await pull.expect("APPROVED", "new-plan");
    await pull.expect("APPROVED", "check");
  });
}

test("a runner that is lost before it saves blocks reviews until a maintainer recovers", async (t) => {
  const pull = pullRequest(t, rejects(1));
  await runWorkflow(pull.project, "review", { lostAt: "Save the state" });

  assert.match((await pull.expect("ERROR", "review")).log, /did not save what it spent/);
  assert.equal(pull.runs().length, 1);

  await pull.expect("APPROVED", "recover");
});

test("an approval against one base does not pass the check for another", async (t) => {
  const pull = pullRequest(t, "");
  pull.project.git("push", "--quiet", "origin", "main:release");

  await pull.expect("APPROVED", "review", { base: "release" });

  await pull.expect("REVIEW_AUTHORITY_NOT_FOUND", "check");
});

test("a fork is reviewed only at the commit that a maintainer names", async (t) => {
  const pull = pullRequest(t, "");
  const read = pull.project.git("rev-parse", "HEAD");
  pull.push();

  const refused = await runWorkflow(pull.project, "review", { isFork: true, inputs: { commit: read } });
  assert.deepEqual([refused.failed, refused.state, pull.runs()], [true, undefined, []]);

  await pull.expect("APPROVED", "review", { isFork: true, inputs: { commit: pull.project.git("rev-parse", "HEAD") } });
});

test("a comment dismisses a finding for every pull request, until it is taken back", async (t) => {
  const pull = pullRequest(t, rejects(9));
  await pull.expect("OPEN", "review");
  const reason = `--it's "fine": $(touch ran) \`touch ran\` $HOME * \\n; touch ran`;

  const comment = `/review-budget dismiss F-1 ${reason}\r\n\r\n> an earlier mail`;
  assert.match((await pull.expect("OVERRULED", "dismiss", { comment })).summary, /dismissed/);

  assert(!fs.existsSync(join(pull.project.root, "workspace/ran")));
  await pull.expect("OVERRULED", "review");
  assert.equal(pull.runs().length, 1);
  assert.deepEqual(
    pull.rulings().map(({ dismissed }) => dismissed.reason),
    [reason],
  );
  assert.match(pull.onRemote("log", "--format=%s", RULINGS), /^Rulings of pr-12-\w+ by write$/);

  await pull.expect("OVERRULED", "review", pull.twin("13"));
  assert(pull.runs()[1].prompt.includes("$(touch ran)"));

  await pull.expect("OPEN", "dismiss", { comment: "/review-budget dismiss --undo F-1", login: "admin" });
  assert.equal(pull.runs().length, 2);
});

test("a comment without write access, or with a mistake, changes nothing", async (t) => {
  const pull = pullRequest(t, rejects(1));
  await pull.expect("OPEN", "review");
  const refs = pull.onRemote("for-each-ref");
  const mistakes = ["", " F-1", " F-9 why", " --list why", " --undo", "ed F-1 why", " F-1, F-2 why"];

  for (const options of [
    ...["read", "none", "unknown"].map((login) => ({ login, comment: DISMISS })),
    ...mistakes.map((rest) => ({ comment: `/review-budget dismiss${rest}` })),
  ]) {
    const { failed, state, log } = await runWorkflow(pull.project, "dismiss", options);
    assert.deepEqual([failed, state, pull.onRemote("for-each-ref")], [true, undefined, refs], options.comment + log);
  }
});

test("no expression is pasted into a script", () => {
  for (const { run = "" } of Object.values(jobs).flatMap(({ steps }) => steps)) assert.doesNotMatch(run, /\$\{\{/);
});

test("a fork's dismissal passes only the change that was reviewed", async (t) => {
  const pull = pullRequest(t, rejects(1));
  await pull.expect("OPEN", "review", { isFork: true, inputs: { commit: pull.project.git("rev-parse", "HEAD") } });
  await pull.expect("OVERRULED", "dismiss", { isFork: true, comment: DISMISS });

  pull.push({ "more.txt": "unread\n" });

  await pull.expect("OPEN", "check");
  assert.equal(pull.runs().length, 1);
});

test("two pull requests that dismiss at once lose nothing, and a refused push passes nothing", async (t) => {
  const pull = pullRequest(t, rejects(9));
  const twin = pull.twin("13");
  await pull.expect("OPEN", "review");
  await pull.expect("OPEN", "review", twin);
  await pull.expect("OVERRULED", "dismiss", { ...twin, comment: "/review-budget dismiss F-1 First" });
  const first = pull.onRemote("rev-parse", RULINGS);
  pull.onRemote("update-ref", "-d", RULINGS);
  const hook = join(pull.project.root, "remote.git/hooks/pre-receive");
  fs.mkdirSync(join(hook, ".."), { recursive: true });

  fs.writeFileSync(hook, "#!/bin/sh\nexit 1\n", { mode: 0o755 });
  assert.match((await pull.expect("ERROR", "dismiss", { comment: DISMISS })).log, /could not be pushed/);

  // The other's push lands between this run's fetch and its push.
  fs.writeFileSync(hook, `#!/bin/sh\nrm "$0"\nenv -u GIT_QUARANTINE_PATH git update-ref ${RULINGS} ${first}\n`);
  await pull.expect("OVERRULED", "dismiss", { comment: "/review-budget dismiss F-1 Second" });
  assert.deepEqual(
    pull.rulings().map(({ dismissed }) => dismissed.reason),
    ["First", "Second"],
  );
});

test("what a spent budget left open can be dismissed, although no run keeps the archive", async (t) => {
  const pull = pullRequest(t, rejects(9));
  for (const status of ["OPEN", "OPEN", "CLOSED_WITH_TBR"]) {
    pull.push();
    await pull.expect(status, "review");
  }

  await pull.expect("OVERRULED", "dismiss", { comment: DISMISS });

  await pull.expect("OVERRULED", "check");
  assert.equal(pull.runs().length, 3);
});
