// A repository with a change on a branch, a scripted reviewer, and a PATH that has no other agent.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { Client } from "@review-budget/sdk";

const binary = process.env.REVIEW_BUDGET_BIN ?? assert.fail("set REVIEW_BUDGET_BIN");

export const REJECTS_FIRST = `[[rule]]
step = "initial"
do = "reject"
findings = [{ severity = "High", title = "Total ignores refunds" }, { severity = "Low", title = "No docstring" }]
[[rule]]
role = "corrector"
write."total.py" = "total = 2"
`;

export function createFolder(t: TestContext, parent = tmpdir()): string {
  const folder = mkdtempSync(join(parent, "review-budget-sdk-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function createProject(t: TestContext, scenario: string) {
  const home = createFolder(t);
  const [cwd, env] = [join(home, "shop"), { HOME: home, PATH: home, GIT_CONFIG_NOSYSTEM: "1" }];
  mkdirSync(cwd);
  symlinkSync(execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim(), join(home, "git"));
  writeFileSync(join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
  writeFileSync(join(home, "scenario.toml"), scenario);
  const command = JSON.stringify([binary, "agent", join(home, "scenario.toml")]);
  const configuration = `[provider.scripted]\ncommand = ${command}\n[gate.code-review]\nreviewer = "scripted"\n`;
  writeFileSync(join(cwd, ".review-budget.toml"), configuration);
  function git(...commands: string[]): void {
    for (const words of commands) execFileSync("git", words.split(" "), { cwd, env, stdio: "pipe" });
  }
  git("init --initial-branch main", "add .", "commit --message Start", "switch --create totals");
  writeFileSync(join(cwd, "total.py"), "total = 1\n");
  const options = { binary, cwd, env };
  return { client: new Client(options), options, git, agentLog: join(home, "scenario.log") };
}
