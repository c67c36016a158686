// What the scenarios play with: requests, scripted agents, a repository and a host. Values are in the suite's JSON form.

import assert from "node:assert/strict";
import { drive, Refusal } from "@review-budget/sdk";

export const NOW = { "unix-ms": 1_800_000_000_000, "utc-offset-seconds": 3600 };
export const DONE = { tag: "done" };
export const RUN = {
  tag: "run",
  val: {
    gates: [],
    correction: { tag: "agent" },
    succession: "never",
    "own-commits": [],
    done: false,
    "commit-fixes": false,
  },
};
export const REVIEW_ONLY = { tag: "run", val: { ...RUN.val, correction: { tag: "author" } } };
export const CHECK = { tag: "check" };
export const COMMAND = { key: ["provider", "agent", "command"], value: { tag: "texts", val: ["agent"] } };
export const REVIEWER = { key: ["gate", "code-review", "reviewer"], value: { tag: "text", val: "agent" } };
export const SETTINGS = { configured: [COMMAND, REVIEWER], installed: [] };
export const CREDENTIAL = "a-made-up-credential";
export const NO_HISTORY = { witnesses: [], split: [] };
export const DEFECT = { severity: "High", title: "Total ignores refunds ≥ 1 €", file: "sum.py", line: 12 };

export const bytes = (utf8) => ({ utf8 });
export const request = (seed, caller = "person") => ({
  settings: SETTINGS,
  caller,
  context: {},
  seed: bytes(seed.padEnd(16, ".")),
  environment: [["API_KEY", CREDENTIAL]],
});

// An agent turns a job's token into an ending. `HOST_DIES` ends the session without one.
export const ending = (fields) => ({
  class: "completed",
  reason: "",
  retry: false,
  reply: "",
  diagnostics: "",
  usage: { turns: 1, "input-tokens": 5_000_000_000, "output-tokens": 20, "cost-usd": 0.1 },
  "elapsed-ms": 1500,
  "skipped-lines": 0,
  ...fields,
});
export const says = (verdict, block) => (token) =>
  ending({
    reply: `\`\`\`pidex-review-outcome-v1\n${JSON.stringify(block)}\n\`\`\`\n<!-- ROUTING\nverdict: ${verdict}\nattempt: ${token}\n-->`,
  });
export const approves = says("APPROVED", { findings: [] });
export const rejects = says("REJECTED", { findings: [DEFECT] });
export const corrects = says("COMPLETE", { answers: [] });
export const crashes = () => ending({ class: "transient", reason: "exit code 1", retry: true, "exit-code": 1 });
const DEATH = new Error("the host died");
export const HOST_DIES = () => {
  throw DEATH;
};

/** Opens a plan on a stored history, and gives the answer of `seal`. */
export function load(call, { rows, ...provenance } = {}, id = "plan-007") {
  call("lifecycle.plan.new", "project", id);
  if (rows) call("lifecycle.plan.read", bytes(rows));
  return call("lifecycle.plan.seal", { ...NO_HISTORY, ...provenance });
}

/** Runs one session of the plan. */
export function session(call, goal, asked, agents = [], replies = {}) {
  assert.equal(call("lifecycle.plan.begin", goal, asked), null);
  return play((reply) => call("lifecycle.plan.next", reply, NOW), agents, replies);
}

/**
 * Each job is played by the next of `agents`, and the one that was started last ends first.
 * `replies` answers other actions, by name; the rest get `failed`. Gives the outcome or the refusal.
 */
export async function play(next, agents, replies = {}) {
  const seen = { stored: { rows: "" }, appends: [], archived: [], jobs: [] };
  const running = [];
  const host = {
    store({ rows, head, "pipeline-id": pipeline }) {
      seen.appends.push({ rows, "pipeline-id": pipeline, head });
      seen.stored = { rows: seen.stored.rows + rows, "pipeline-id": pipeline, head };
    },
    onForecast(forecast) {
      seen.forecast = forecast;
    },
    actions: {
      prepare: (job) => void seen.jobs.push(job),
      start: ({ token }) => void running.push(token),
      archive: (items) => void seen.archived.push(...items),
      wait(until) {
        if (until !== undefined) return DONE;
        const token = running.pop();
        return { tag: "ended", val: { token, ending: agents.shift()(token) } };
      },
      ...replies,
    },
  };
  // The loop reads only names that the suite's form spells as jco does.
  const result = await drive({ next }, host).catch((error) => {
    if (error instanceof Refusal) return { code: error.code, message: error.message };
    if (error !== DEATH) throw error;
  });
  assert.deepEqual(agents, [], JSON.stringify(result));
  return { ...seen, ...result };
}

// A branch whose one commit adds two files, each of which fills most of a part.
export const ADDED = ["refunds.py", "totals.py"];
export const WORKSPACE = {
  root: "/shop",
  versioned: true,
  scope: { exclude: [], reserved: [], archive: [], byproducts: [] },
  configuration: { paths: [], folder: "", digest: "settings", agreed: false },
  ledger: "deferred-work.md",
  exchange: "/exchange",
  sandboxes: "/sandboxes",
  disposable: false,
};
const hunk = (id) => `@@ -0,0 +1,20 @@\n${`+print("a line of ${id}")\n`.repeat(20)}`;
export const REPOSITORY = {
  audit: () => ({
    tag: "audited",
    val: { "project-unchanged": true, configuration: [{ path: "/settings", digest: "settings" }], tampered: [] },
  }),
  branches: (names) => {
    const refs = ["main", "work"].filter((name) => names.includes(name)).map((name) => `refs/heads/${name}`);
    return { tag: "listed", val: { refs } };
  },
  resolve: (name) => ({ tag: "resolved", val: { commit: /main|base/.test(name) ? "base" : "tip" } }),
  "merge-base": () => ({ tag: "located", val: "base" }),
  snapshot: () => ({ tag: "captured", val: { tree: "tip", commit: "tip", withheld: [], merging: false } }),
  compare: ({ before, after }) => ({
    tag: "compared",
    val: (before === after ? [] : ADDED).map((id) => ({ new: { path: bytes(id), mode: "regular", id, empty: false } })),
  }),
  diff: ({ pairs }) => ({ tag: "diffed", val: pairs.map((pair) => ({ tag: "hunks", val: bytes(hunk(pair.new)) })) }),
  find: ({ commit, names }) => {
    assert.deepEqual([commit, names.includes("REVIEW.md")], ["base", true]);
    return { tag: "found", val: [{ path: bytes("REVIEW.md"), contents: bytes("Money is counted in cents.") }] };
  },
  log: () => ({ tag: "logged", val: ["Round each total down, on purpose"] }),
  read: () => ({ tag: "unknown" }),
  retain: () => DONE,
};
export const inRepository = (seed, settings = {}, caller = "person") => ({
  ...request(seed, caller),
  settings: { ...SETTINGS, workspace: WORKSPACE, ...settings },
  branch: "work",
});

export const consult = (call) => call("lifecycle.plan.consult", { resource: "ruling-log" });
/** The action `rule`, in a host whose log of rulings is the latest. */
export const ruleOn = (call) => (lines) => void assert.equal(call("rulings.ruling-log.read", bytes(lines)), null);

export const spent = ({ status, gates: [gate] }) => [status, gate.reviews, gate.corrections];
