// A host that keeps its history in SQLite. Usage: node host.ts [--repository=FOLDER] DATABASE AGENT...

import { DatabaseSync } from "node:sqlite";
import { type History, loadPolicy, runGoal, runSession, settingsOf } from "@review-budget/sdk";
import { openRepository } from "./git.ts";
import { createJobs } from "./jobs.ts";

const words = process.argv.slice(2);
const folder = words[0]?.startsWith("--repository=") ? words.shift()?.replace("--repository=", "") : undefined;
const [database, ...command] = words;
if (command.length === 0) throw new Error("expected [--repository=FOLDER] DATABASE AGENT...");

const policy = await loadPolicy();
const jobs = createJobs(policy, folder);
const repository = folder === undefined ? undefined : openRepository(policy, folder, jobs.exchange);
const plan = repository?.branch ? policy.naming.branchPlan(repository.branch) : "plan-001";

// The exclusive lock lasts until this process ends, and makes it the only writer.
const db = new DatabaseSync(database);
db.exec(`PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;
  CREATE TABLE IF NOT EXISTS appends (plan TEXT, rows INTEGER, hash TEXT, pipeline TEXT, text TEXT);
  CREATE TABLE IF NOT EXISTS archive (id TEXT PRIMARY KEY, text TEXT, details TEXT); COMMIT`);

const appends = db.prepare("SELECT * FROM appends WHERE plan = ? ORDER BY rows").all(plan);
const last = appends.at(-1);
const history: History = {
  project: "example",
  plan,
  rows: Buffer.from(appends.map(({ text }) => text).join("")),
  pipelineId: last && String(last.pipeline),
  head: last && { rows: Number(last.rows), hash: String(last.hash) },
};
const configured = settingsOf({ provider: { agent: { command } }, gate: { "code-review": { reviewer: "agent" } } });
const settings = { configured, workspace: repository?.workspace };

const outcome = await runSession(
  policy,
  { history, goal: runGoal(), caller: "person", settings, branch: repository?.branch },
  {
    store({ head, pipelineId, rows }) {
      db.prepare("INSERT INTO appends VALUES (?, ?, ?, ?, ?)").run(plan, head.rows, head.hash, pipelineId, rows);
    },
    onEvent: ({ summary }) => console.log(summary),
    actions: {
      ...jobs.actions,
      ...repository?.actions,
      archive(items) {
        const insert = db.prepare("INSERT OR IGNORE INTO archive VALUES (?, ?, ?)");
        for (const { id, text, details } of items) insert.run(id, text, details ?? null);
      },
    },
  },
);
for (const { path, reason } of outcome.leftOut) console.log(`no reviewer saw ${path} (${reason})`);
for (const note of repository ? outcome.notes : []) console.log(note);
console.log(outcome.status);
if (repository) console.log(outcome.mergeable ? "mergeable" : "not mergeable");
