import assert from "node:assert/strict";
import { test } from "node:test";
import {
  type actions,
  drive,
  type Handlers,
  type History,
  type Host,
  loadPolicy,
  type requests,
  runGoal,
  runSession,
  settingsOf,
} from "@review-budget/sdk";

const policy = await loadPolicy();
const configured = settingsOf({
  provider: { agent: { command: ["agent"] }, claude: { shell: true } },
  gate: { "code-review": { reviewer: "agent", part_size: 2000 } },
});
const INTERRUPTS: Handlers = { prepare: () => ({ tag: "interrupted" }) };

/** A plan in memory. */
function createPlan() {
  const history: History = { project: "shop", plan: "plan-001", rows: new Uint8Array() };
  function store({ rows, pipelineId, head }: actions.Append): void {
    Object.assign(history, { rows: Buffer.concat([history.rows, Buffer.from(rows)]), pipelineId, head });
  }
  const session = (goal: requests.Goal, host: Host = { store }) =>
    runSession(policy, { history, goal, caller: "person", settings: { configured } }, host);
  return { history, store, session };
}

test("nothing is launched before its rows are stored, nor after they could not be", async () => {
  const { history, store, session } = createPlan();
  const full = new Error("the disk is full");
  let isPrepared = false;
  const host: Host = {
    async store(append) {
      await new Promise(setImmediate);
      if (isPrepared) throw full;
      store(append);
    },
    actions: {
      prepare() {
        isPrepared = true;
      },
      start: () => assert.fail("it was launched"),
    },
  };
  await assert.rejects(session(runGoal(), host), full);
  assert.notEqual(history.pipelineId, undefined);
});

test("a host with no store cannot run", async () => {
  await assert.rejects(createPlan().session(runGoal(), {}), /has no `store`/);
});

test("an action with no handler is answered as failed, by name", async () => {
  await assert.rejects(createPlan().session(runGoal()), { name: "Refusal", message: /does not perform `prepare`/ });
});

test("a damaged history is refused, and a person can open its successor", async () => {
  const { history, store, session } = createPlan();
  await session({ tag: "open" });
  history.rows = Buffer.from("no row\n");
  await assert.rejects(session({ tag: "status" }), { name: "Refusal", code: "history-invalid" });
  assert.equal((await session(runGoal({ succession: "now" }), { store, actions: INTERRUPTS })).plan, "plan-001+2");
});

test("the loop drives an exec task too", async () => {
  const settings = { configured, installed: [] };
  const task = new policy.exec.ExecTask(
    { task: "Add up the totals", provider: "agent", limits: {} },
    { settings, caller: "person", context: {}, seed: crypto.getRandomValues(new Uint8Array(16)), environment: [] },
  );
  const { status } = await drive(task, { actions: INTERRUPTS });
  assert.equal(status, "aborted");
});
