// The cases of the suite. Each asserts what it is there to show, so that recording cannot
// bless a wrong decision. Values are in the suite's JSON form.

import assert from "node:assert/strict";

const NOW = { "unix-ms": 1_800_000_000_000, "utc-offset-seconds": 3600 };
const DONE = { tag: "done" };
const RUN = {
  tag: "run",
  val: { gates: [], correction: { tag: "agent" }, succession: "never", "own-commits": [], done: false },
};
const SETTINGS = {
  gates: [],
  "gate-settings": [{ gate: "code-review", reviewer: "agent", secondary: [], limits: {} }],
  providers: [{ name: "agent", command: ["agent"], args: [], shell: false }],
  installed: [],
  verify: [],
};
const CREDENTIAL = "a-made-up-credential";
const NO_HISTORY = { witnesses: [], split: [] };
const DEFECT = { severity: "High", title: "Total ignores refunds ≥ 1 €", file: "sum.py", line: 12 };

const bytes = (utf8) => ({ utf8 });
const request = (goal, seed, caller = "person") => ({
  goal,
  settings: SETTINGS,
  caller,
  context: {},
  seed: bytes(seed.padEnd(16, ".")),
  environment: [["API_KEY", CREDENTIAL]],
});

/** A prompt or a stop, in a tree whose files have this fingerprint. */
const signal = (conversation, text, fingerprint) => ({
  conversation,
  "prompt-id": `${conversation}-1`,
  text,
  checkout: { root: "/shop", branch: "work", moves: [{ commit: "c0ffee", reason: "commit: Start" }], fingerprint },
  "unix-ms": NOW["unix-ms"],
});
const stopping = (conversation, fingerprint) => ({
  signal: signal(conversation, "Done.", fingerprint),
  agent: "claude",
  "was-sent-back": false,
  tasks: [],
});

// An agent turns a job's token into an ending. `HOST_DIES` ends the session without one.
const ending = (fields) => ({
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
const says = (verdict, block) => (token) =>
  ending({
    reply: `\`\`\`pidex-review-outcome-v1\n${JSON.stringify(block)}\n\`\`\`\n<!-- ROUTING\nverdict: ${verdict}\nattempt: ${token}\n-->`,
  });
const approves = says("APPROVED", { findings: [] });
const rejects = says("REJECTED", { findings: [DEFECT] });
const corrects = says("COMPLETE", { answers: [] });
const crashes = () => ending({ class: "transient", reason: "exit code 1", retry: true, "exit-code": 1 });
const HOST_DIES = () => undefined;

/** Opens a plan on a stored history, and gives the answer of `seal`. */
function load(call, { rows, ...provenance } = {}) {
  call("lifecycle.plan.new", "project", "plan-007");
  if (rows) call("lifecycle.plan.read", bytes(rows));
  return call("lifecycle.plan.seal", { ...NO_HISTORY, ...provenance });
}

/** Runs one session, in which each job is played by the next of `agents`. */
function session(call, asked, agents = [], inspect = undefined) {
  const seen = { stored: { rows: "" }, archived: [] };
  assert.equal(call("lifecycle.plan.begin", asked), null);
  for (let reply = DONE, token; ; ) {
    const { append, action } = call("lifecycle.plan.next", reply, NOW);
    if (append) {
      seen.stored = { rows: seen.stored.rows + append.rows, "pipeline-id": append["pipeline-id"], head: append.head };
    }
    reply = DONE;
    if (action.tag === "start") token = action.val.token;
    if (action.tag === "archive") seen.archived.push(...action.val);
    if (action.tag === "inspect") reply = inspect(action.val);
    if (action.tag === "wait" && action.val === undefined) {
      const ended = agents.shift()(token);
      if (!ended) return seen;
      reply = { tag: "ended", val: [token, ended] };
    }
    if (action.tag === "finish") {
      assert.deepEqual(agents, [], JSON.stringify(action.val));
      return { ...seen, ...action.val.val };
    }
  }
}

const spent = ({ status, gates: [gate] }) => [status, gate.reviews, gate.corrections];

function transcript(call, format, chunks, code) {
  call("output.transcript.new", format, {}, false, [["API_KEY", CREDENTIAL]]);
  for (const chunk of chunks) call("output.transcript.feed", "stdout", bytes(chunk));
  return call("output.transcript.finish", { code, "elapsed-ms": 900 }, NOW);
}

export const scenarios = {
  "a failure costs no round"(call) {
    load(call);
    const outcome = session(call, request(RUN, "first"), [crashes, rejects, corrects, approves]);
    assert.deepEqual(spent(outcome), ["approved", 2, 1]);
    assert.equal(call("lifecycle.plan.journal", 9).at(-1).kind, "gate-ended");
  },

  "the third rejection closes the gate and archives its findings"(call) {
    load(call);
    const outcome = session(call, request(RUN, "first"), [rejects, corrects, rejects, corrects, rejects]);
    assert.deepEqual(spent(outcome), ["closed-with-tbr", 3, 2]);
    assert.equal(session(call, request(RUN, "second")).launched, 0);
    assert.deepEqual(call("lifecycle.plan.archived"), outcome.archived);
    const item = bytes(outcome.archived[0].text);
    assert.equal(call("documents.read-item", item, null).open, true);
    assert.match(call("documents.index", [call("documents.index-line", item)]), /Total ignores refunds/);
  },

  "only a person's yes resumes a hold, once"(call) {
    load(call);
    const { hold } = session(call, request(RUN, "first"), [crashes, crashes]);
    const resume = (confirmed) => ({ tag: "resume", val: { "hold-id": hold.id, confirmed } });
    assert.equal(session(call, request({ tag: "status" }, "second", "host-agent")).hold.id, undefined);
    assert.equal(session(call, request(resume(true), "third", "host-agent")).code, "caller-refused");
    assert.equal(session(call, request(resume(false), "fourth")).code, "resume-invalid");
    assert.deepEqual(spent(session(call, request(resume(true), "fifth"), [approves])), ["approved", 1, 0]);
    assert.equal(session(call, request(resume(true), "sixth")).code, "resume-invalid");
  },

  "after a crash, an attempt is adopted only on evidence"(call) {
    load(call);
    load(call, session(call, request(RUN, "first"), [HOST_DIES]).stored);
    assert.equal(session(call, request(RUN, "second"), [], () => ({ tag: "unknown" })).code, "accepted-uncertain");
    const adopted = session(call, request(RUN, "third"), [], (token) => ({
      tag: "ended",
      val: [token, approves(token)],
    }));
    assert.deepEqual([...spent(adopted), adopted.launched], ["approved", 1, 0, 0]);
  },

  "a damaged history fails closed"(call) {
    load(call);
    const { stored } = session(call, request({ tag: "open" }, "first"));
    const identity = { "run-family": "a", plan: "plan-007", gate: "qa", step: "initial", "attempt-id": "b" };
    assert.equal(call("lifecycle.plan.admit", identity), "allowed");
    assert.equal(call("lifecycle.plan.admit", { ...identity, step: "review2" }), "denied");
    assert.equal(load(call, { ...stored, rows: stored.rows.replace("2027", "2026") }).refused.code, "history-invalid");
    assert.equal(load(call, { ...stored, rows: `${stored.rows}{"torn` }).refused.code, "history-torn");
    assert.equal(call("lifecycle.plan.intact-length"), Buffer.byteLength(stored.rows));
  },

  "a call out of order is a typed error"(call) {
    call("lifecycle.plan.new", "project", "plan-007");
    assert.equal(call("lifecycle.plan.next", DONE, NOW).refused.code, "out-of-order");
    assert.equal(call("lifecycle.plan.begin", request(RUN, "first")).refused.code, "out-of-order");
    call("lifecycle.plan.seal", NO_HISTORY);
    call("lifecycle.plan.begin", request(RUN, "first"));
    call("lifecycle.plan.next", DONE, NOW);
    assert.equal(call("lifecycle.plan.next", { tag: "dead" }, NOW).refused.code, "out-of-order");
  },

  "settings and scope"(call) {
    assert.equal(call("lifecycle.check-settings", SETTINGS), null);
    assert.equal(
      call("lifecycle.check-settings", { ...SETTINGS, providers: [] }).refused.code,
      "configuration-invalid",
    );
    const paths = ["größe.py", ".env", "a.snap", "own/x", "filed/x.md"];
    const edits = paths.map((path) => ({ path: bytes(path), kind: "added" }));
    const scope = { exclude: ["*.snap"], reserved: ["own"], archive: ["filed"], byproducts: [] };
    assert.deepEqual(call("changes.withhold", scope, edits), [false, true, true, true, true]);
    assert.equal(call("lifecycle.require-person", "host-agent").refused.code, "caller-refused");
  },

  "each built-in agent has a format and an oldest version"(call) {
    const [{ name, oldest }] = call("agents.built-in");
    assert.equal(name, "claude");
    assert.equal(call("agents.is-too-old", name, oldest), false);
    assert.equal(call("agents.is-too-old", name, "0.0.1"), true);
    assert(call("agents.formats").includes(name));
    assert.equal(transcript(call, "no-such-format", [], 0).class, "configuration");
  },

  "a stop is reviewed once, and a rejection sends the agent back"(call) {
    const prompted = call("stops.on-prompt", signal("a", "Add up the totals in €.", "clean"), bytes(""));
    assert.equal(call("stops.before-stop", stopping("a", "clean"), prompted)[0].tag, "nothing");
    const stop = stopping("a", "edited");
    const [{ val: review }, reviewing] = call("stops.before-stop", stop, prompted);
    assert.deepEqual([review.run.words, review.run["own-commits"]], ["Add up the totals in €.", []]);
    assert.deepEqual(call("stops.owed-commits", stop.signal.checkout, reviewing), []);
    call("lifecycle.plan.new", "project", call("naming.branch-plan", "work"));
    call("lifecycle.plan.seal", NO_HISTORY);
    const asked = { ...request({ tag: "run", val: review.run }, "first", "host-agent"), branch: "work" };
    const { stored, archived, ...outcome } = session(call, asked, [rejects]);
    const [response, sentBack] = call("stops.after-stop", stop, outcome, reviewing);
    assert.equal(response.tag, "send-back");
    assert.equal(call("stops.before-stop", stop, sentBack)[0].tag, "nothing");
    assert.equal(call("stops.after-stop", stop, null, reviewing)[0].tag, "tell");
  },

  "a stop waits for a conversation that was writing first, until that is closed"(call) {
    const first = call("stops.on-prompt", signal("a", "Add the totals.", "clean"), bytes(""));
    const both = call("stops.on-prompt", signal("b", "Add the refunds.", "totals"), first);
    const stop = stopping("b", "totals and refunds");
    const [decision, waiting] = call("stops.before-stop", stop, both);
    assert.equal(decision.tag, "put-off");
    assert.equal(call("stops.before-stop", stop, call("stops.on-close", "a", waiting))[0].tag, "review");
  },

  "a reply is parsed as it was written, and stored masked"(call) {
    const ended = transcript(call, "text", [`the key is ${CREDENTIAL}`], 0);
    assert.doesNotMatch(ended.reply, /made-up/);
    assert.deepEqual(ended.unmasked, { reply: `the key is ${CREDENTIAL}`, secrets: [CREDENTIAL] });
    assert.doesNotMatch(call("output.mask", CREDENTIAL, [["TOKEN", CREDENTIAL]]), /made-up/);
    load(call);
    const tells = says("REJECTED", { findings: [{ ...DEFECT, title: `Logs ${CREDENTIAL}` }] });
    const reviewOnly = { tag: "run", val: { ...RUN.val, correction: { tag: "author" } } };
    const { stored, findings } = session(call, request(reviewOnly, "first"), [
      (token) => transcript(call, "text", [tells(token).reply], 0),
    ]);
    assert.match(findings[0].title, /^Logs /);
    assert.doesNotMatch(stored.rows + findings[0].title, /made-up/);
  },

  "only a provider's own error channel says how it ended"(call) {
    const prose =
      '{"type":"result","subtype":"success","is_error":false,"result":"Handle 429 – rate limit","total_cost_usd":0.25}\n';
    assert.equal(transcript(call, "claude", [prose.slice(0, 20), prose.slice(20)], 0).class, "completed");
    const limit = '{"type":"turn.failed","error":{"message":"429 Rate limit reached. Please try again in 20s."}}\n';
    assert.equal(transcript(call, "codex", [limit], 1).class, "rate-limit");
    assert.equal(transcript(call, "pi", ['{"type":"agent_start"}\n'], 0).class, "incomplete-stream");
    call("output.transcript.new", "text", { "timeout-ms": 1000 }, false, []);
    assert.equal(call("output.transcript.watch", 500).stop, undefined);
    assert.equal(call("output.transcript.watch", 1500).stop, "timeout");
  },

  "every spelling has one name"(call) {
    for (const text of ["7", "PLAN-07-slice2"]) assert.equal(call("naming.plan-id", text).first, "plan-007");
    assert.equal(call("naming.plan-id", "4-1-csv").refused.code, "identity-invalid");
    assert.equal(call("naming.plan-id", call("naming.successor-id", "plan-007", 2)).place, 2);
    assert.notEqual(call("naming.branch-plan", "fix/größe-🙂"), call("naming.branch-plan", "fix-größe-🙂"));
    assert.notEqual(call("naming.project-key", "/a/shop"), call("naming.project-key", "/b/shop"));
    assert.equal(call("naming.remote-name", "git@example.org:team/shop.git"), "example.org/team/shop");
  },

  "one stream is the authority"(call) {
    load(call);
    const { stored } = session(call, request({ tag: "open" }, "first"));
    call("naming.survey.new");
    call("naming.survey.read", bytes(stored.rows));
    assert.deepEqual(call("naming.survey.finish").opening, ["plan-007", "project"]);
    const candidate = { location: "a", keyed: false, "pointed-at": true, project: "project", reviewed: true };
    assert.equal(call("naming.choose-authority", "project", [candidate]), 0);
    const rivals = [candidate, { ...candidate, location: "b" }];
    assert.equal(call("naming.choose-authority", "project", rivals).refused.code, "history-invalid");
    assert.equal(call("naming.registry-root", bytes("{}"), "shop", "/archives").refused.code, "project-changed");
  },

  "a ledger entry is resolved in place"(call) {
    const ledger = bytes(
      "# Deferred Work\n\n### DW-1: Review the totals\n\norigin: review-timeout-salvage\nstatus: open\n",
    );
    assert.equal(call("documents.read-ledger", ledger)[0].open, true);
    assert.match(call("documents.resolve-entry", ledger, "DW-1", NOW), /status: done/);
  },
};
