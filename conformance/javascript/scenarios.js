// The cases of the suite. Each asserts what it is there to show, so that recording cannot
// bless a wrong decision. Values are in the suite's JSON form.

import assert from "node:assert/strict";
import {
  ADDED,
  approves,
  bytes,
  CHECK,
  COMMAND,
  CREDENTIAL,
  consult,
  corrects,
  crashes,
  DEFECT,
  DONE,
  ending,
  HOST_DIES,
  inRepository,
  load,
  NO_HISTORY,
  NOW,
  play,
  REPOSITORY,
  REVIEW_ONLY,
  REVIEWER,
  RUN,
  rejects,
  request,
  ruleOn,
  SETTINGS,
  says,
  session,
  spent,
} from "./stage.js";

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

const PART_SIZE = { key: ["gate", "code-review", "part_size"], value: { tag: "number", val: 1000 } };
const IN_PARTS = { configured: [COMMAND, REVIEWER, PART_SIZE] };

/** That repository, in a host that keeps a log of rulings and has this text in `sum.py`. */
const ruled = (call, code) => ({
  ...REPOSITORY,
  read: ({ path }) => (path === DEFECT.file ? { tag: "content", val: bytes(code) } : { tag: "unknown" }),
  rule: ruleOn(call),
});

function transcript(call, format, chunks, code) {
  call("output.transcript.new", format, {}, false, [["API_KEY", CREDENTIAL]]);
  for (const chunk of chunks) call("output.transcript.feed", "stdout", bytes(chunk));
  return call("output.transcript.finish", { code, "elapsed-ms": 900 }, NOW);
}

export const scenarios = {
  async "a failure costs no round"(call) {
    load(call);
    const outcome = await session(call, RUN, request("first"), [crashes, rejects, corrects, approves]);
    assert.deepEqual(spent(outcome), ["approved", 2, 1]);
    assert.equal(call("lifecycle.plan.journal", 9).at(-1).kind, "gate-ended");
  },

  async "the third rejection closes the gate and archives its findings"(call) {
    load(call);
    const outcome = await session(call, RUN, request("first"), [rejects, corrects, rejects, corrects, rejects]);
    assert.deepEqual(spent(outcome), ["closed-with-tbr", 3, 2]);
    assert.equal((await session(call, RUN, request("second"))).launched, 0);
    assert.deepEqual(call("lifecycle.plan.archived"), outcome.archived);
    const item = bytes(outcome.archived[0].text);
    const entry = call("documents.read-item", item, null);
    assert.equal(entry.open, true);
    const others = [
      { ...entry, plan: "plan-008" },
      { ...entry, title: "Another defect" },
    ];
    assert.deepEqual(call("documents.originals", [entry, ...others]), [0, 0, 2]);
    assert.match(call("documents.index", [call("documents.index-line", item)]), /Total ignores refunds/);
  },

  async "only a person's yes resumes a hold, once"(call) {
    load(call);
    const { hold } = await session(call, RUN, request("first"), [crashes, crashes]);
    const resume = (confirmed) => ({ tag: "resume", val: { "hold-id": hold.id, confirmed } });
    assert.equal((await session(call, { tag: "status" }, request("second", "host-agent"))).hold.id, undefined);
    assert.equal((await session(call, resume(true), request("third", "host-agent"))).code, "caller-refused");
    assert.equal((await session(call, resume(false), request("fourth"))).code, "resume-unconfirmed");
    assert.deepEqual(spent(await session(call, resume(true), request("fifth"), [approves])), ["approved", 1, 0]);
    assert.equal((await session(call, resume(true), request("sixth"))).code, "resume-invalid");
  },

  async "after a crash, an attempt is adopted only on evidence"(call) {
    load(call);
    load(call, (await session(call, RUN, request("first"), [HOST_DIES])).stored);
    assert.equal(
      (await session(call, RUN, request("second"), [], { inspect: () => ({ tag: "unknown" }) })).code,
      "accepted-uncertain",
    );
    const adopted = await session(call, RUN, request("third"), [], {
      inspect: (token) => ({ tag: "ended", val: { token, ending: approves(token) } }),
    });
    assert.deepEqual([...spent(adopted), adopted.launched], ["approved", 1, 0, 0]);
  },

  async "an operator gives up an attempt that nothing proves, and the run goes on"(call) {
    const replies = { inspect: () => ({ tag: "unknown" }) };
    load(call);
    load(call, (await session(call, RUN, request("first"), [HOST_DIES])).stored);
    await session(call, { tag: "recover", val: "apply" }, request("second"), [], replies);
    await session(call, { tag: "note", val: "The machine was restarted" }, request("third"));
    assert.match(call("lifecycle.plan.journal", 0).at(-1).summary, /restarted/);
    assert.deepEqual(spent(await session(call, RUN, request("fourth"), [approves])), ["approved", 1, 0]);
  },

  async "an orchestrator dispatches each step, and may answer in the corrector's place"(call) {
    const dispatch = (step, agents, correction = { tag: "agent" }) =>
      session(
        call,
        { tag: "dispatch", val: { gate: "code-review", step, done: false, correction } },
        request(step),
        agents,
      );
    load(call);
    await session(call, { tag: "open" }, request("first"));
    assert.equal((await dispatch("review1", [])).code, "dispatch-denied");
    assert.equal((await dispatch("initial", [rejects])).status, "changes-requested");
    await dispatch("correction1", [], { tag: "answered", val: "Refunds are booked apart" });
    const outcome = await dispatch("review1", [approves]);
    assert.deepEqual(spent(outcome), ["approved", 2, 1]);
    assert.match(outcome.jobs[0].prompt, /booked apart/);
  },

  async "only a person opens a successor, and the plan before it is superseded"(call) {
    const succeed = { tag: "succeed" };
    load(call);
    const held = await session(call, RUN, request("first"), [crashes, crashes]);
    assert.equal((await session(call, succeed, request("second", "host-agent"))).code, "caller-refused");
    const { plan, appends } = await session(call, succeed, request("third"));
    assert.equal(plan, "plan-007+2");
    load(call, { ...appends[0], rows: held.stored.rows + appends[0].rows });
    assert.equal(call("lifecycle.plan.about").successor, plan);
    assert.equal((await session(call, { tag: "overview" }, request("fourth"))).status, "superseded");
  },

  async "a large change is reviewed in parts, and each knows the rules and the intent"(call) {
    load(call);
    const run = { tag: "run", val: { ...REVIEW_ONLY.val, task: "Add up the totals" } };
    const outcome = await session(call, run, inRepository("first", IN_PARTS), [rejects, approves], REPOSITORY);
    assert.deepEqual([...spent(outcome), outcome.launched], ["changes-requested", 1, 0, 2]);
    for (const [index, { part, prompt }] of outcome.jobs.entries()) {
      assert.deepEqual(part, { number: index + 1, count: 2 });
      assert.deepEqual(
        ADDED.filter((path) => prompt.includes(`a line of ${path}`)),
        [ADDED[index]],
      );
      for (const told of [/counted in cents/, /Add up the totals/, /on purpose/]) assert.match(prompt, told);
    }
  },

  async "a dry run gives the forecast, and records and launches nothing"(call) {
    load(call);
    const dryRun = { ...RUN, tag: "dry-run" };
    const { forecast, stored, jobs } = await session(call, dryRun, inRepository("first", IN_PARTS), [], REPOSITORY);
    assert.deepEqual([forecast.paths, forecast.gates[0].parts, stored.rows, jobs], [ADDED, 2, "", []]);
    assert.equal(call("lifecycle.plan.begin", RUN, inRepository("second")).refused.code, "out-of-order");
  },

  async "a person's dismissal overrules a gate, and holds in later plans while the code is the same"(call) {
    const code = (total) => `${"\n".repeat(DEFECT.line - 2)}def total():\n    return ${total}\n`;
    const replies = ruled(call, code("gross"));
    const dismiss = { tag: "dismiss", val: { findings: ["F-1"], reason: "Refunds are booked apart" } };
    call("rulings.ruling-log.new");
    load(call);
    consult(call);
    await session(call, REVIEW_ONLY, inRepository("first"), [rejects], replies);
    assert.equal((await session(call, dismiss, inRepository("second", {}, "host-agent"))).code, "caller-refused");
    const overruled = await session(call, dismiss, inRepository("third"), [], replies);
    assert.deepEqual([...spent(overruled), overruled.stored.rows], ["closed-with-tbr", 1, 0, ""]);
    assert.deepEqual([overruled.gates[0].overruled, overruled.passes, overruled.mergeable], [true, true, true]);

    const later = async (id, agent, replies) => {
      load(call, {}, id);
      consult(call);
      return (await session(call, REVIEW_ONLY, inRepository(id), [agent], replies)).findings[0].state;
    };
    const graver = says("REJECTED", { findings: [{ ...DEFECT, severity: "Critical" }] });
    assert.equal(await later("plan-008", rejects, replies), "dismissed");
    assert.equal(await later("plan-009", graver, replies), "active");
    assert.equal(await later("plan-010", rejects, ruled(call, code("net"))), "active");

    const [{ id }] = call("rulings.ruling-log.dismissals");
    replies.rule(call("rulings.ruling-log.take-back", [id], "person", NOW));
    assert.equal(await later("plan-011", rejects, replies), "active");
  },

  "only a person resolves an item, and a log that cannot be read is refused whole"(call) {
    const isClosed = (item) => call("rulings.ruling-log.is-closed", item);
    const item = { id: "TBR-1", open: true, title: DEFECT.title, detail: "", origin: "F-1" };
    call("rulings.ruling-log.new");
    assert.equal(call("rulings.ruling-log.resolve", [item], "host-agent", NOW).refused.code, "caller-refused");
    const lines = call("rulings.ruling-log.resolve", [item], "person", NOW);
    assert.equal(call("rulings.ruling-log.read", bytes(`${lines}{"torn\n`)).refused.code, "document-invalid");
    assert.equal(isClosed("TBR-1"), null);
    call("rulings.ruling-log.read", bytes(lines));
    call("rulings.ruling-log.note-resolved", ["TBR-2"]);
    assert.deepEqual(["TBR-1", "TBR-2", "TBR-3"].map(isClosed), [true, true, null]);
    assert.equal(call("rulings.ruling-log.take-back", ["D-1"], "person", NOW).refused.code, "not-found");
  },

  async "an undo reopens what was fixed, and gives no round back"(call) {
    let disk = "tip";
    const version = (id) => ({ path: bytes(DEFECT.file), mode: "regular", id, empty: false });
    const replies = {
      ...REPOSITORY,
      snapshot: () => ({ tag: "captured", val: { tree: disk, commit: "tip", withheld: [], merging: false } }),
      compare: ({ before, after }) => ({
        tag: "compared",
        val: before === after ? [] : [{ old: version(before), new: version(after) }],
      }),
      transplant: () => ({ tag: "conflicted", val: [DEFECT.file] }),
      apply: ({ after }) => {
        disk = after;
      },
    };
    const edits = (token) => {
      disk = "corrected";
      return corrects(token);
    };
    const undo = { tag: "undo", val: {} };
    load(call);
    const run = await session(call, RUN, inRepository("first"), [rejects, edits, approves], replies);
    assert.deepEqual([run.edits[0].uncommitted, run.findings[0].state], [[DEFECT.file], "fixed"]);
    disk = "edited since";
    assert.equal((await session(call, undo, inRepository("second"), [], replies)).code, "edits-conflict");
    disk = "corrected";
    const undone = await session(call, undo, inRepository("third"), [], replies);
    assert.deepEqual([disk, undone.findings[0].state, ...spent(undone)], ["tip", "active", "stale", 2, 1]);
    const redone = await session(call, { tag: "redo" }, inRepository("fourth"), [], replies);
    assert.deepEqual([disk, redone.findings[0].state], ["corrected", "fixed"]);
  },

  async "a selection has a plan of its own, which only a person opens and which is never mergeable"(call) {
    const selection = { work: { tag: "branch" }, paths: [ADDED[0]] };
    const asked = (seed, caller) => inRepository(seed, { selection }, caller);
    const works = [
      selection.work,
      { tag: "staged", val: "tip" },
      { tag: "range", val: { start: "base" } },
      { tag: "backlog", val: { "last-commit": "tip", items: [] } },
    ];
    const ids = works.map((work) => call("naming.selection-plan", "work", { ...selection, work }));
    assert.equal(new Set(ids).size, works.length);
    load(call, {}, call("naming.branch-plan", "work"));
    assert.equal((await session(call, RUN, asked("first"), [], REPOSITORY)).code, "already-recorded");
    load(call, {}, ids[0]);
    assert.equal((await session(call, RUN, asked("second", "host-agent"), [], REPOSITORY)).code, "caller-refused");
    const { forecast } = await session(call, RUN, asked("third"), [approves], REPOSITORY);
    assert.deepEqual(forecast.paths, selection.paths);
    const { status, passes, mergeable } = await session(call, CHECK, inRepository("fourth"), [], REPOSITORY);
    assert.deepEqual([status, passes, mergeable], ["approved", true, false]);
  },

  async "an exec task is retried once, and has no rows"(call) {
    call("exec.exec-task.new", { task: "Add up the totals", provider: "agent", limits: {} }, request("first"));
    const agents = [crashes, () => ending({ reply: "42" })];
    const { reply, launched, stored } = await play((reply) => call("exec.exec-task.next", reply, NOW), agents);
    assert.deepEqual([reply, launched, stored.rows], ["42", 2, ""]);
  },

  async "a damaged history fails closed"(call) {
    load(call);
    const { stored } = await session(call, { tag: "open" }, request("first"));
    assert.equal(load(call, { ...stored, rows: stored.rows.replace("2027", "2026") }).refused.code, "history-invalid");
    assert.equal(load(call, { ...stored, rows: `${stored.rows}{"torn` }).refused.code, "history-torn");
    assert.equal(call("lifecycle.plan.intact-length"), Buffer.byteLength(stored.rows));
  },

  "a call out of order is a typed error"(call) {
    call("lifecycle.plan.new", "project", "plan-007");
    assert.equal(call("lifecycle.plan.next", DONE, NOW).refused.code, "out-of-order");
    assert.equal(call("lifecycle.plan.begin", RUN, request("first")).refused.code, "out-of-order");
    call("lifecycle.plan.seal", NO_HISTORY);
    call("lifecycle.plan.begin", RUN, request("first"));
    call("lifecycle.plan.next", DONE, NOW);
    assert.equal(call("lifecycle.plan.next", { tag: "dead" }, NOW).refused.code, "out-of-order");
  },

  "settings and scope"(call) {
    assert.equal(call("lifecycle.check-settings", SETTINGS), null);
    assert.equal(
      call("lifecycle.check-settings", { ...SETTINGS, configured: [REVIEWER] }).refused.code,
      "configuration-invalid",
    );
    const shell = (name) => ({ key: ["provider", "claude", name], value: { tag: "flag", val: true } });
    const check = (setting) => call("lifecycle.check-settings", { configured: [setting], installed: ["claude"] });
    assert.equal(check(shell("shell")), null);
    assert.equal(check(shell("shel")).refused.code, "configuration-invalid");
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

  async "a stop is reviewed once, and a rejection sends the agent back"(call) {
    const prompted = call("stops.on-prompt", signal("a", "Add up the totals in €.", "clean"), bytes(""));
    assert.equal(call("stops.before-stop", stopping("a", "clean"), prompted).decision.tag, "nothing");
    const stop = stopping("a", "edited");
    const { decision, memory: reviewing } = call("stops.before-stop", stop, prompted);
    const review = decision.val;
    assert.deepEqual([review.run.words, review.run["last-message"]], ["Add up the totals in €.", "Done."]);
    assert.deepEqual(call("stops.owed-commits", stop.signal.checkout.moves, reviewing), []);
    call("lifecycle.plan.new", "project", call("naming.branch-plan", "work"));
    call("lifecycle.plan.seal", NO_HISTORY);
    const asked = { ...request("first", "host-agent"), branch: "work" };
    const { stored, appends, archived, jobs, forecast, ...outcome } = await session(
      call,
      { tag: "run", val: review.run },
      asked,
      [rejects],
    );
    const { response, memory: sentBack } = call("stops.after-stop", stop, outcome, reviewing);
    assert.equal(response.tag, "send-back");
    assert.equal(call("stops.before-stop", stop, sentBack).decision.tag, "nothing");
    assert.equal(call("stops.after-stop", stop, null, reviewing).response.tag, "tell");
  },

  "a stop waits for a conversation that was writing first, until that is closed"(call) {
    const first = call("stops.on-prompt", signal("a", "Add the totals.", "clean"), bytes(""));
    const both = call("stops.on-prompt", signal("b", "Add the refunds.", "totals"), first);
    const stop = stopping("b", "totals and refunds");
    const { decision, memory: waiting } = call("stops.before-stop", stop, both);
    assert.equal(decision.tag, "put-off");
    assert.equal(call("stops.before-stop", stop, call("stops.on-close", "a", waiting)).decision.tag, "review");
  },

  async "a reply is parsed as it was written, and stored masked"(call) {
    const ended = transcript(call, "text", [`the key is ${CREDENTIAL}`], 0);
    assert.doesNotMatch(ended.reply, /made-up/);
    assert.deepEqual(ended.unmasked, { reply: `the key is ${CREDENTIAL}`, secrets: [CREDENTIAL] });
    assert.doesNotMatch(call("output.mask", CREDENTIAL, [["TOKEN", CREDENTIAL]]), /made-up/);
    assert.equal(call("output.mask-code", "token = next(tokens)\n"), "token = next(tokens)\n");
    assert.doesNotMatch(call("output.mask-code", `key = "ghp_${"a1".repeat(18)}"`), /a1a1/);
    load(call);
    const tells = says("REJECTED", { findings: [{ ...DEFECT, title: `Logs ${CREDENTIAL}` }] });
    const { stored, findings } = await session(call, REVIEW_ONLY, request("first"), [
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

  async "one stream is the authority"(call) {
    load(call);
    const { stored } = await session(call, { tag: "open" }, request("first"));
    call("pidex.survey.new");
    call("pidex.survey.read", bytes(stored.rows));
    assert.deepEqual(call("pidex.survey.finish").opening, { plan: "plan-007", project: "project" });
    const candidate = { location: "a", keyed: false, "pointed-at": true, project: "project", reviewed: true };
    assert.equal(call("pidex.choose-authority", "project", [candidate]), 0);
    const rivals = [candidate, { ...candidate, location: "b" }];
    assert.equal(call("pidex.choose-authority", "project", rivals).refused.code, "history-invalid");
    assert.equal(call("pidex.registry-root", bytes("{}"), "shop", "/archives").refused.code, "project-changed");
  },

  "a ledger entry is resolved in place"(call) {
    const ledger = bytes(
      "# Deferred Work\n\n### DW-1: Review the totals\n\norigin: review-timeout-salvage\nstatus: open\n",
    );
    const [entry] = call("documents.read-ledger", ledger);
    assert.equal(entry.open, true);
    assert.match(call("documents.resolve-entry", ledger, entry, NOW), /status: done/);
    assert.equal(call("documents.resolve-entry", ledger, { ...entry, id: "DW-2" }, NOW), null);
  },
};
