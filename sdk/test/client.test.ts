import assert from "node:assert/strict";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { Client, CommandError, loadPolicy, runSession } from "@review-budget/sdk";
import { createFolder, createProject, REJECTS_FIRST } from "./project.ts";

test("a run is given its options, and the component reads its history", async (t) => {
  const { client, agentLog } = createProject(t, REJECTS_FIRST);
  await client.requireSameComponent();
  const conversation = { words: "Add up the totals" };
  const plan = await client.run({ reviewOnly: true, newPlan: false, task: "--on purpose", conversation });
  assert.deepEqual([plan.status, plan.findings[0].title], ["CHANGES_REQUESTED", "Total ignores refunds"]);
  for (const told of [/--on purpose/, /Add up the totals/]) assert.match(readFileSync(agentLog, "utf8"), told);

  const history = await client.history();
  const { gates } = await runSession(await loadPolicy(), { history, goal: { tag: "status" }, caller: "person" });
  assert.deepEqual([gates[0].reviews, gates[0].next], [1, "correction1"]);
});

test("a queue works on branches, and the overview lists them", async (t) => {
  const { client, git } = createProject(t, REJECTS_FIRST);
  git("add .", "commit --message Total", "switch main");
  assert.equal((await client.queue(["tot*"], { maxCost: 0 })).status, "OPEN");
  const { status, plans } = await client.queue(["tot*"], { jobs: 2, until: "1h" });
  assert.deepEqual([status, plans[0].branch, plans[0].gates?.[0].corrections], ["APPROVED", "totals", 1]);
  const overview = await client.overview({ since: "1h" });
  assert.deepEqual([overview.totals.plans, overview.plans[0].status], [1, "APPROVED"]);
});

test("an orchestrator answers a review, starts the next story, and follows the journal", async (t) => {
  const { client, git } = createProject(t, REJECTS_FIRST);
  const where = { plan: "7", gate: "code-review" } as const;
  git("add .", "commit --message Total");
  await client.open({ plan: "7" });
  await client.dispatch({ ...where, step: "initial" });
  const answered = await client.dispatch({ ...where, step: "correction1", corrected: true, answer: "On purpose" });
  assert.deepEqual([answered.launched, answered.gates[0].corrections], [0, 1]);
  await client.dispatch({ ...where, step: "review1" });

  const after = (await client.log({ plan: "7" })).at(-1)?.sequence;
  const news = async () => (await client.log({ plan: "7", after })).map(({ event }) => event);
  assert.deepEqual(await news(), []);
  await client.open({ plan: "8", after: "7" });
  assert.deepEqual(await news(), ["plan-delivered"]);
  await assert.rejects(client.log({ plan: "9" }), CommandError);
});

test("a refusal is thrown with the binary's report", async (t) => {
  const { client } = createProject(t, "");
  const isRefusal = (code: string) => (error: unknown) => error instanceof CommandError && error.report.code === code;
  await assert.rejects(client.run({ base: "nowhere" }), isRefusal("REVIEW_BASE_INVALID"));
  // @ts-expect-error: there is no such gate.
  await assert.rejects(client.run({ gate: ["style"] }), isRefusal("REVIEW_USAGE_INVALID"));
});

test("an abort stops the reviewer, and still gives the plan", async (t) => {
  const { options } = createProject(t, '[[rule]]\ndo = "hang"\n');
  const stopper = new AbortController();
  const onProgress = (line: string) => line.includes("started as reviewer") && stopper.abort();
  const { status, gates } = await new Client({ ...options, signal: stopper.signal, onProgress }).run();
  assert.deepEqual([status, gates[0].reviews], ["ABORTED", 0]);
});

test("the binary is the option's, the variable's, the package's or the PATH's, in that order", async (t) => {
  const PATH = createFolder(t);
  function program(path: string, name: string): string {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `#!/bin/sh\necho '"${name}"'\n`, { mode: 0o755 });
    return path;
  }
  const found = (REVIEW_BUDGET_BIN?: string, binary?: string) =>
    new Client({ binary, env: { PATH, REVIEW_BUDGET_BIN } }).call([]);

  await assert.rejects(found(), /cannot start review-budget .*install it/);
  program(join(PATH, "review-budget"), "path");
  assert.equal(await found(), "path");

  const beside = join(import.meta.dirname, "node_modules/review-budget");
  t.after(() => rmSync(beside, { recursive: true }));
  program(join(beside, "launch"), "package");
  writeFileSync(join(beside, "package.json"), JSON.stringify({ bin: { "review-budget": "launch" } }));
  assert.equal(await found(), "package");

  const variable = program(join(PATH, "variable"), "variable");
  assert.equal(await found(variable), "variable");
  assert.equal(await found(variable, program(join(PATH, "option"), "option")), "option");
});
