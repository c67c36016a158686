import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { globSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { createFolder, createProject, REJECTS_FIRST } from "./project.ts";

const HEADER = `import type { json } from "@review-budget/sdk";
type Frozen<T> = { readonly [Key in keyof T]: Frozen<T[Key]> };`;

test("what the binary prints has the types that are declared", async (t) => {
  const crashes = '[[rule]]\nrole = "worker"\ndo = "crash"\n[[rule]]\ntimes = 2\ndo = "crash"\n';
  const { client, options } = createProject(t, `${crashes}${REJECTS_FIRST}`);
  writeFileSync(join(options.cwd, ".env"), "TOKEN=made-up\n");
  const lines = [HEADER];
  // The binary may add fields, and through a constant they are allowed.
  function printed<Report>(type: string, report: Report): Report {
    const name = `report${lines.length}`;
    lines.push(`const ${name} = ${JSON.stringify(report)} as const; ${name} satisfies Frozen<json.${type}>;`);
    return report;
  }

  printed("Plan", await client.status());
  printed("Forecast", await client.dryRun());
  const { plan, hold } = printed("Plan", await client.run());
  const resumed = printed("Plan", await client.resume({ hold: hold?.id ?? "", confirm: true }));
  assert.equal(resumed.mergeable, true);
  printed("Plan", await client.open({ plan }));
  printed("Plan", await client.dispatch({ plan, gate: "code-review", step: "review1" }));
  assert.match(printed("Patches", await client.diff()).edits[0].patch ?? "", /\+total = 2/);
  assert.equal(printed("Backlog", await client.findings()).findings[0].title, "No docstring");
  printed("Rows", await client.call(["log", "--rows"]));
  assert.equal(printed("Plan", await client.undo()).edits[0].undone, true);
  printed("Plan", await client.dismiss(["F-1"], { reason: "Refunds are booked apart" }));
  printed("Event[]", await client.log());
  printed("Overview", await client.overview());
  const { reports } = await client.callTool("review_findings");
  printed("Plan", reports.plan);
  printed("Backlog", reports.backlog);
  printed("Queue", await client.queue(["totals"]));
  printed("Failure", await client.status({ plan: "4-1-csv" }).catch((error) => error.report));

  await client.call(["exec", "--provider", "scripted"], "Add a changelog");
  for (const stream of globSync(`${options.env.HOME}/.local/state/**/pipeline-events/*/*.jsonl`)) truncateSync(stream);
  const { plans, tasks } = printed("Overview", await client.overview());
  assert.deepEqual([plans[0].code, tasks[0].provider], ["REVIEW_HISTORY_INVALID", "scripted"]);

  const folder = createFolder(t, import.meta.dirname);
  writeFileSync(join(folder, "printed.ts"), lines.join("\n"));
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ extends: "../tsconfig.json", include: ["*.ts"] }));
  const { status, stdout } = spawnSync(process.env.TSC ?? "tsc", ["--project", folder], { encoding: "utf8" });
  assert.deepEqual([status, stdout], [0, ""]);
});
