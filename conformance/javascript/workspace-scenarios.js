// The cases about a workspace: each of its actions, and the least that a host may answer.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import {
  approves,
  bytes,
  CHECK,
  COMMAND,
  consult,
  corrects,
  crashes,
  DEFECT,
  ending,
  inRepository,
  load,
  NOW,
  REPOSITORY,
  REVIEWER,
  RUN,
  rejects,
  ruleOn,
  session,
  spent,
  WORKSPACE,
} from "./stage.js";

const SUM = DEFECT.file;
const UNDO = { tag: "undo", val: {} };
const COMMITTING = { tag: "run", val: { ...RUN.val, "commit-fixes": true } };
const DONE_RUN = { tag: "run", val: { ...RUN.val, done: true } };
const SALVAGING = {
  configured: [
    COMMAND,
    REVIEWER,
    { key: ["verify"], value: { tag: "texts", val: ["make test"] } },
    { key: ["gate", "code-review", "on_timeout"], value: { tag: "text", val: "salvage-if-done" } },
  ],
};
const commits = ({ tree }) => ({ tag: "located", val: tree });
const isOutOfQuota = () => ending({ class: "quota", reason: "no credit is left", "exit-code": 1 });
const timesOut = () => ending({ class: "killed", reason: "timed out", retry: true, stop: "timeout" });
const passes = () => ending({ "exit-code": 0 });

const file = (path, id) => ({ path: bytes(path), mode: "regular", id, empty: false });

/** Each tree or commit. A file keeps its place in the list when it moves. */
const TREES = {
  base: [file(SUM, "first"), file("old.py", "moved")],
  tip: [file(SUM, "second"), file("old.py", "moved")],
  corrected: [file(SUM, "third"), file("old.py", "moved")],
  mixed: [file(SUM, "second"), file("new.py", "moved"), file("logo.png", "image"), file("marked.txt", "marked")],
};

function differences({ before, after }) {
  const pairs = TREES.mixed.map((_, place) => ({ old: TREES[before][place], new: TREES[after][place] }));
  return pairs.filter((pair) => !isDeepStrictEqual(pair.old, pair.new));
}

/** Git takes `image` for binary, and `marked` too, since an attribute says so. */
function contentDiff(pair, asText) {
  if (pair.new === "image") return { tag: "samples", val: [bytes("\0\0\0\x01\0\x02\0\0")] };
  if (pair.new === "marked" && !asText) return { tag: "samples", val: [bytes("marked\n")] };
  const hunk = pair.old ? `@@ -1 +1 @@\n-${pair.old}\n+${pair.new}\n` : `@@ -0,0 +1 @@\n+${pair.new}\n`;
  return { tag: "hunks", val: bytes(hunk) };
}

/** A host whose files are the tree `disk`, on top of `commit`. It gives the least that a host may. */
function checkout(state = {}) {
  const host = { disk: "tip", commit: "tip", withheld: [], ...state };
  const { audit, branches, resolve, read, retain, "merge-base": mergeBase } = REPOSITORY;
  host.replies = {
    ...{ audit, branches, resolve, read, retain, "merge-base": mergeBase },
    snapshot({ source }) {
      const [tree, commit] = source.tag === "commit" ? [source.val, source.val] : [host[source.tag], host.commit];
      return { tag: "captured", val: { tree, commit, withheld: host.withheld, merging: false } };
    },
    compare: (span) => ({ tag: "compared", val: differences(span) }),
    diff: ({ pairs, "as-text": asText }) => ({ tag: "diffed", val: pairs.map((pair) => contentDiff(pair, asText)) }),
    find: () => ({ tag: "found", val: [] }),
    log: () => ({ tag: "logged", val: [] }),
    transplant: () => ({ tag: "conflicted", val: [] }),
  };
  return host;
}

/** An agent that first makes the host's `disk` or `sandbox` the corrected tree. */
const editing = (host, place, agent) => (token) => {
  host[place] = "corrected";
  return agent(token);
};

export const workspaceScenarios = {
  async "the reviewer is shown the change, and its approval is mergeable until the next edit"(call) {
    const host = checkout({ disk: "mixed", withheld: [{ path: bytes(".env"), kind: "added" }] });
    load(call);
    const run = await session(call, RUN, inRepository("first", { base: "main" }), [approves], host.replies);
    for (const shown of [/-first\n.*\+second/, /old\.py.*new\.py/, /\+marked/]) assert.match(run.jobs[0].prompt, shown);
    assert.deepEqual(run["left-out"], [
      { path: ".env", reason: "secret" },
      { path: "logo.png", reason: "binary" },
    ]);
    assert.equal(run.mergeable, true);
    host.disk = "corrected";
    const { status, mergeable } = await session(call, CHECK, inRepository("second"), [], host.replies);
    assert.deepEqual([status, mergeable], ["stale", false]);
  },

  async "without any action that a review needs, nothing is launched"(call) {
    for (const action of ["snapshot", "branches", "merge-base", "compare", "diff", "find", "log", "audit"]) {
      load(call);
      const replies = { ...checkout().replies, [action]: undefined };
      const { code, gates, jobs } = await session(call, RUN, inRepository(action), [], replies);
      assert.deepEqual([code ?? gates[0].error.code, jobs], ["host-failed", []], action);
    }
  },

  async "with the least of answers, a correction is mergeable once committed, and cannot be undone"(call) {
    const host = checkout();
    load(call);
    const agents = [rejects, editing(host, "disk", corrects), approves];
    const run = await session(call, RUN, inRepository("first"), agents, host.replies);
    assert.deepEqual([...spent(run), run.mergeable], ["approved", 2, 1, false]);
    assert.equal((await session(call, UNDO, inRepository("second"), [], host.replies)).code, "host-failed");
    host.commit = "corrected";
    assert.equal((await session(call, CHECK, inRepository("third"), [], host.replies)).mergeable, true);
  },

  async "a correction is committed if the host can, and the run goes on if it cannot"(call) {
    for (const canCommit of [true, false]) {
      const host = checkout();
      const commit = ({ parent, tree, message, marker }) => {
        assert.deepEqual([parent, message.includes(marker)], ["tip", true]);
        host.commit = tree;
        return { tag: "located", val: tree };
      };
      load(call);
      const agents = [rejects, editing(host, "disk", corrects), approves];
      const replies = { ...host.replies, commit: canCommit ? commit : undefined };
      const { status, mergeable } = await session(call, COMMITTING, inRepository("first"), agents, replies);
      assert.deepEqual([status, mergeable], ["approved", canCommit]);
    }
  },

  async "a reviewer's edit is held, and can be put back"(call) {
    const host = checkout();
    const restore = ({ span, paths }) => {
      assert.deepEqual(paths, [bytes(SUM)]);
      host.disk = span.before;
    };
    load(call);
    const { hold } = await session(call, RUN, inRepository("first"), [editing(host, "disk", approves)], host.replies);
    assert.deepEqual([hold.kind, hold.paths], ["write-fence", [SUM]]);
    await session(call, { tag: "restore", val: "apply" }, inRepository("second"), [], { ...host.replies, restore });
    assert.equal(host.disk, "tip");
  },

  async "a sandbox is kept if its agent failed, and else its edits are applied and it is discarded"(call) {
    const host = checkout({ sandbox: "tip" });
    const [kept, discarded] = [[], []];
    const replies = {
      ...host.replies,
      apply({ after }) {
        host.disk = after;
      },
      keep({ token }) {
        kept.push(token);
        return { tag: "located", val: `/sandboxes/${token}` };
      },
      discard: (token) => void discarded.push(token),
    };
    const asked = inRepository("first", { workspace: { ...WORKSPACE, isolation: ["confine", "{worktree}"] } });
    load(call);
    const agents = [rejects, editing(host, "sandbox", crashes), corrects, approves];
    const { status, jobs } = await session(call, RUN, asked, agents, replies);
    const [first, failed, ...rest] = jobs.map(({ token }) => token);
    assert.deepEqual([status, host.disk, kept, discarded], ["approved", "corrected", [failed], [first, ...rest]]);
  },

  async "verified work whose review timed out is salvaged if the host can commit, and else reviewed again"(call) {
    const asked = inRepository("first", SALVAGING);
    const written = [];
    const replies = { ...checkout({ disk: "corrected" }).replies, write: ({ path }) => void written.push(path) };
    load(call);
    const { status, mergeable } = await session(call, DONE_RUN, asked, [passes, timesOut], {
      ...replies,
      commit: commits,
    });
    assert.deepEqual([status, mergeable, written], ["salvaged", false, [WORKSPACE.ledger]]);
    load(call);
    assert.equal((await session(call, DONE_RUN, asked, [passes, timesOut, approves], replies)).status, "approved");
  },

  async "a salvage's review is owed on every branch, until a plan of its own gives it"(call) {
    const { replies: least } = checkout({ disk: "corrected", sandbox: "corrected" });
    const replies = { ...least, commit: commits, write() {}, discard() {}, rule: ruleOn(call) };
    call("rulings.ruling-log.new");
    load(call);
    consult(call);
    await session(call, DONE_RUN, inRepository("first", SALVAGING), [passes, timesOut], replies);
    const [entry] = call("rulings.ruling-log.owed", []);
    const owed = call("lifecycle.plan.owed-change", entry);
    assert.deepEqual([owed.entry, owed.start, owed.end], ["DW-1", "base", "corrected"]);

    const selection = { work: { tag: "owed", val: owed }, paths: [] };
    load(call, {}, call("naming.selection-plan", "work", selection));
    consult(call);
    const { status } = await session(call, RUN, inRepository("second", { selection }), [approves], replies);
    const open = call("rulings.ruling-log.owed", []).filter((entry) => entry.open);
    assert.deepEqual([status, open], ["approved", []]);
  },

  async "a quota that one plan meets holds the next without a launch"(call) {
    const limits = [];
    const replies = {
      ...checkout().replies,
      outlook: () => ({ tag: "foreseen", val: { limits } }),
      "note-limit": (limit) => void limits.push(limit),
    };
    load(call);
    await session(call, RUN, inRepository("first"), [isOutOfQuota], replies);
    load(call, {}, "plan-008");
    const { hold, launched } = await session(call, RUN, inRepository("second"), [], replies);
    assert.deepEqual([hold["spent-provider"], launched], ["agent", 0]);
  },

  async "past a ceiling no step starts, and the plan stays open"(call) {
    for (const ceiling of [{ "funds-usd": 0 }, { until: NOW["unix-ms"] }]) {
      const outlook = () => ({ tag: "foreseen", val: { limits: [], ...ceiling } });
      load(call);
      const { status, notes } = await session(call, RUN, inRepository("first"), [], { ...checkout().replies, outlook });
      assert.equal(status, "open");
      assert.match(notes.join(), /ceiling/);
    }
  },

  async "in a disposable tree a correction is committed unasked, or else named as unsaved"(call) {
    const asked = inRepository("first", { workspace: { ...WORKSPACE, disposable: true } });
    for (const canCommit of [true, false]) {
      const host = checkout();
      const commit = (request) => {
        host.commit = request.tree;
        return commits(request);
      };
      load(call);
      const agents = [rejects, editing(host, "disk", corrects), approves];
      const run = await session(call, RUN, asked, agents, { ...host.replies, commit: canCommit ? commit : undefined });
      assert.deepEqual([run.mergeable, run.unsaved], [canCommit, canCommit ? [] : [SUM]]);
    }
  },

  async "later work does not make a delivered story stale"(call) {
    const host = checkout();
    const pursue = (tag) => session(call, { tag }, inRepository(tag), [], host.replies);
    load(call);
    await session(call, RUN, inRepository("first"), [approves], host.replies);
    assert.equal((await pursue("deliver")).about.delivered, "tip");
    Object.assign(host, { disk: "corrected", commit: "corrected" });
    const { status, mergeable } = await pursue("overview");
    assert.deepEqual([status, mergeable], ["approved", false]);
  },
};
