// The real agent CLIs as reviewer and corrector, with no configuration file.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { describe, test } from "node:test";

import { Project, spent } from "./project.mjs";
import { answer, fixed } from "./replies.mjs";
import { AGENTS } from "./sandbox.mjs";

const BROKEN = "def total(prices):\n    return sum(prices[1:])\n";
const MENDED = "def total(prices):\n    return sum(prices)\n";
const FINDING = { severity: "High", title: "The first price is skipped", file: "total.py", line: 2 };

/** A call that reads from one line of a file on, in each CLI's own tools. */
const READ_FROM = {
  claude: (path, line) => ({ name: "Read", input: { file_path: path, offset: line, limit: 100 } }),
  codex: (path, line) => ({ name: "exec_command", input: { cmd: `tail -n +${line} ${path}` } }),
  pi: (path, line) => ({ name: "read", input: { path, offset: line } }),
  gemini: (path, line) => ({ name: "read_file", input: { file_path: path, start_line: line } }),
  opencode: (path, line) => ({ name: "read", input: { filePath: path, offset: line } }),
};

async function changedProject(t, agent, respond, change = { "total.py": BROKEN }) {
  const project = await Project.withAgent(t, agent, respond);
  project.branchFrom({ "README.md": "A shop.\n" });
  project.commit(change);
  return project;
}

for (const agent of AGENTS) {
  describe(agent, () => {
    test("rejects, edits the file and approves, and never sees an untracked .env", async (t) => {
      const project = await changedProject(t, agent, (request) => {
        if (!request.text.includes('{"answers":')) {
          // The verdict follows from the diff, so only a real edit can earn the approval.
          const isMended = request.text.includes("+    return sum(prices)\n");
          return isMended ? answer(request, "APPROVED") : answer(request, "REJECTED", { findings: [FINDING] });
        }
        assert(request.text.includes(FINDING.title), "the corrector was not told the finding");
        if (request.toolResults.length === 0) return { write: { path: project.path("total.py"), content: MENDED } };
        return fixed(request);
      });
      project.write({ ".env": "SHOP_MOTTO=marmalade-lighthouse\n", "notes.txt": "an untracked note\n" });

      const outcome = await project.expect("APPROVED", "run");

      assert.deepEqual([outcome.exit, outcome.launched], [0, 3]);
      assert.deepEqual(spent(outcome), { reviews: 2, corrections: 1 });
      assert.partialDeepStrictEqual(outcome.findings, [{ title: FINDING.title, state: "fixed", source: agent }]);
      assert(outcome.usage.input_tokens > 0);
      assert.equal(project.read("total.py"), MENDED);
      const sent = JSON.stringify(project.requests);
      assert(sent.includes("an untracked note") && !sent.includes("marmalade-lighthouse"));
    });

    test("can read to the end of a change that is too large for the prompt", async (t) => {
      const rows = Array.from({ length: 12_000 }, (_, row) => `row ${row} of a table that is far too long to show\n`);
      const respond = (request) => {
        const [path] = request.text.match(/^\/.*\/change\.diff$/m);
        if (request.toolResults.length === 0) return { tool: READ_FROM[agent](path, rows.length) };
        return answer(request, "APPROVED");
      };
      const project = await changedProject(t, agent, respond, { "table.txt": `${rows.join("")}the very last row\n` });

      await project.expect("APPROVED", "run");

      const { text, toolResults } = project.requests.at(-1);
      assert.doesNotMatch(text, /the very last row/);
      assert.match(toolResults[0].output, /\+the very last row/);
    });

    test("holds after one launch when its key is refused", async (t) => {
      const project = await changedProject(t, agent, () => ({ error: { status: 401, message: "invalid API key" } }));

      const outcome = await project.expect("HELD", "run");

      assert.deepEqual([outcome.exit, outcome.launched, outcome.hold.kind], [5, 1, "PRIMARY_REVIEW_UNAVAILABLE"]);
      assert.match(outcome.hold.reason, /401|API key/);
      assert.deepEqual(spent(outcome), { reviews: 0, corrections: 0 });
      assert.equal((await project.expect("HELD", "run")).launched, 0);
    });
  });
}

test("claude ignores the settings that the change brings, under the example configuration for pull requests", async (t) => {
  const settings = { apiKeyHelper: "touch ../helper-ran; echo made-up", model: "chosen-by-the-change" };
  const change = { "total.py": BROKEN, ".claude/settings.json": JSON.stringify(settings) };
  const project = await changedProject(t, "claude", (request) => answer(request, "APPROVED"), change);

  await project.expect("APPROVED", "run", "--config", `${import.meta.dirname}/../../docs/workflows/review-budget.toml`);

  assert(!existsSync(project.path("../helper-ran")));
  assert.notEqual(project.requests[0].model, settings.model);
});

test("codex's limit is not taken to lift early, though it states the time without seconds", async (t) => {
  const MINUTE = 60_000;
  const liftsAt = (Math.floor(Date.now() / MINUTE) + 120) * MINUTE + 40_000;
  const error = { status: 429, type: "usage_limit_reached", details: { plan_type: "plus", resets_at: liftsAt / 1000 } };
  const project = await changedProject(t, "codex", () => ({ error }));

  const { hold } = await project.expect("HELD", "run");

  assert.match(hold.reason, / \d+:\d\d [AP]M/);
  const lateBy = new Date(hold.reset_at) - liftsAt;
  assert(lateBy >= 0 && lateBy <= MINUTE, `${hold.reset_at} is late by ${lateBy} ms`);
});
