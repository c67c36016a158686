// Plays the example workflow's shell steps on a fresh checkout of a local bare repository.
// It stands in for GitHub: it evaluates each expression from a table, and `gh` is a script.

import assert from "node:assert/strict";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const { parse } = createRequire(import.meta.url)("yaml");
export const { jobs } = parse(fs.readFileSync(`${import.meta.dirname}/../../docs/workflows/review.yml`, "utf8"));

const REPOSITORY = "shop/till";
// Each user is named after the access that they have.
const GH = `#!/bin/sh
case "$*" in
  *pulls/*) cat "$RUNNER_TEMP/pull.json" ;;
  *collaborators/unknown/permission) exit 1 ;;
  *collaborators/*/permission) printf '{"permission": "%s"}' "$(basename "$(dirname "$2")")" ;;
  *statuses/*) printf '%s\\n' "$@" >"$RUNNER_TEMP/status" ;;
esac
`;

function assignments(path) {
  const lines = fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
  return Object.fromEntries([...lines.matchAll(/^(\w+)=(.*)$/gm)].map(([, name, value]) => [name, value]));
}

function lookUp(table, expression) {
  assert(expression in table, `the runner does not know the expression ${expression}`);
  return table[expression];
}

/**
 * Runs the workflow for a branch of the remote `origin`. The command `dismiss` takes a `comment`, by `login`.
 * `lostAt` names a step before which the runner vanishes. With a `release`, which is an archive's `url` and
 * `sha256`, the workflow installs review-budget; otherwise that is on the PATH already.
 * Returns the commit status that was set, if any, with the log and the summary.
 */
export async function runWorkflow(project, command, options = {}) {
  const { inputs = {}, base = "main", branch = "feature", number = "12", isFork = false } = options;
  const { comment = "", login = "write", lostAt, release } = options;
  const [workspace, temp] = ["workspace", "runner-temp"].map((name) => join(project.root, name));
  for (const folder of [workspace, temp]) {
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder);
  }
  const head = project.git("rev-parse", `origin/${branch}`);
  const pull = { head: { sha: head, repo: { full_name: isFork ? "guest/till" : REPOSITORY } }, base: { ref: base } };
  project.write({ [join(temp, "pull.json")]: JSON.stringify(pull), [join(temp, "summary")]: "" });
  project.write({ [join(temp, "path")]: "" });
  fs.writeFileSync(join(project.bin, "gh"), GH, { mode: 0o755 });
  const jobEnv = {
    NUMBER: number,
    COMMAND: command,
    RUNNER_TEMP: temp,
    GITHUB_REPOSITORY: REPOSITORY,
    GITHUB_ENV: join(temp, "env"),
    GITHUB_OUTPUT: join(temp, "output"),
    GITHUB_PATH: join(temp, "path"),
    GITHUB_STEP_SUMMARY: join(temp, "summary"),
  };

  // `review` needs `commenter`, and no step of it runs if that fails.
  const guards = command === "dismiss" ? jobs.commenter.steps : [];
  const skipped = ["Install the reviewer", ...(release ? [] : ["Install review-budget"])];
  const succeeded = {};
  let [failed, log] = [false, ""];
  for (const step of [...guards, ...jobs.review.steps.filter(({ name }) => !skipped.includes(name))]) {
    if (lostAt && step.name === lostAt) break;
    const expressions = {
      "always()": true,
      "env.COMMAND != 'check'": command !== "check",
      "env.COMMAND != 'dismiss'": command !== "dismiss",
      "env.COMMAND == 'dismiss'": command === "dismiss",
      "github.event.comment.body": comment,
      "github.event.comment.user.login": command === "dismiss" ? login : "",
      "github.token": "made-up",
      "inputs.answer": inputs.answer ?? "",
      "inputs.commit": inputs.commit ?? "",
      "inputs.hold": inputs.hold ?? "",
      "job.status": failed ? "failure" : "success",
      "secrets.ANTHROPIC_API_KEY": "made-up",
      "steps.dismiss.outcome != 'failure'": succeeded.dismiss !== false,
      "steps.pull.outcome == 'success'": succeeded.pull,
      "steps.restore.outcome == 'success'": succeeded.restore,
      "steps.rulings.outcome == 'success'": succeeded.rulings,
      "vars.REVIEW_BUDGET_SHA256": release?.sha256,
      "vars.REVIEW_BUDGET_URL": release?.url,
    };
    const conditions = step.if?.split(" && ") ?? [];
    if ((failed && !conditions.includes("always()")) || !conditions.every((it) => lookUp(expressions, it))) continue;

    if (step.uses) {
      project.git("clone", "--quiet", "--no-local", project.git("remote", "get-url", "origin"), workspace);
      project.git("-C", workspace, "checkout", "--quiet", "--detach", assignments(jobEnv.GITHUB_OUTPUT).head);
      continue;
    }
    const PATH = project.read(jobEnv.GITHUB_PATH).replaceAll("\n", ":") + project.env.PATH;
    const env = { ...jobEnv, PATH, ...assignments(jobEnv.GITHUB_ENV) };
    for (const [name, value] of Object.entries(step.env ?? {})) env[name] = lookUp(expressions, value.slice(4, -3));
    const { code, stdout, stderr } = await project.spawn("bash", ["--norc", "-eo", "pipefail", "-c", step.run], {
      cwd: workspace,
      env,
    });
    log += stdout + stderr;
    succeeded[step.id] = code === 0;
    failed ||= code !== 0;
    if (failed && guards.includes(step)) break;
  }
  return { ...assignments(join(temp, "status")), failed, log, summary: project.read(jobEnv.GITHUB_STEP_SUMMARY) };
}
