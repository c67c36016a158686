// The real claude and codex as clients of `review-budget mcp`, set up as docs/mcp.md says.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Project, spent } from "./project.mjs";
import { answer } from "./replies.mjs";

const TITLE = "The greeting is rude";
const REJECTION = `do = "reject"\nfindings = [{ severity = "High", title = "${TITLE}" }]\n`;
/** Far longer than a scripted review takes. */
const TIMEOUT_SECONDS = 8;

const MANUAL = readFileSync(join(import.meta.dirname, "../../docs/mcp.md"), "utf8");
const [, CODEX_KEYS] = MANUAL.match(/^```toml\n(?:#.*\n)*\[mcp_servers\.review-budget\]\n(.*?)^```/ms);

const CLIENTS = {
  claude: {
    args: "-p --permission-mode acceptEdits --allowedTools mcp__review-budget",
    tool: (name, input = {}) => ({ tool: { name: `mcp__review-budget__${name}`, input } }),
  },
  codex: {
    args: "exec --sandbox workspace-write -",
    tool: (name, input = {}) => ({ tool: { namespace: "mcp__review_budget", name, input } }),
  },
};

/** Runs the manual's line for this CLI, and adds `keys` to the table that Codex writes. */
async function register(project, agent, keys = CODEX_KEYS) {
  const [line] = MANUAL.match(new RegExp(`^${agent} mcp add .*`, "m"));
  const { code, stdout, stderr } = await project.spawn("sh", ["-c", line]);
  assert.equal(code, 0, stdout + stderr);
  if (agent !== "codex") return;
  const path = join(project.home, ".codex/config.toml");
  project.write({ [path]: project.read(path).replace("[mcp_servers.review-budget]\n", `$&${keys}`) });
}

/** One prompt of the person's, in a new session. */
async function prompt(project, agent, env) {
  const input = "Greet the customers, and have that reviewed.";
  const { code, stdout, stderr } = await project.spawn(agent, CLIENTS[agent].args.split(" "), { input, env });
  assert.equal(code, 0, stdout + stderr);
}

/** What the server's tools have told the model so far. Codex puts a heading above the JSON. */
function replies({ toolResults }) {
  const ours = toolResults.filter(({ name }) => name.includes("review_"));
  return ours.map(({ output }) => JSON.parse(output.match(/\{.*\}/s)?.[0] ?? assert.fail(output)));
}

/** A project in which `model` is behind the agent, and a scripted reviewer plays `scenario`. */
async function scriptedProject(t, agent, scenario, model, keys) {
  const project = await Project.withAgent(t, agent, (request) => model(request, project));
  const config = `${project.scripted("reviewer", scenario)}[gate.code-review]\nreviewer = "reviewer"\n`;
  project.branchFrom({ ".review-budget.toml": config });
  await register(project, agent, keys);
  return project;
}

/** A model that writes a draft and asks for a review, until it has had so many answers. */
const drafts = (tool, count) => (request, project) => {
  const reviews = replies(request).length;
  if (reviews === count) return { text: "It is done." };
  if (request.toolResults.length > 2 * reviews) return tool("review_run");
  return { write: { path: project.path("greeting.txt"), content: `draft ${reviews + 1}\n` } };
};

const told = (project) => replies(project.requests.at(-1));
const statuses = (project) => told(project).map(({ status }) => status);
const isReviewer = ({ text }) => /^attempt: \S+$/m.test(text);

for (const [agent, { tool }] of Object.entries(CLIENTS)) {
  describe(agent, () => {
    test("gets a rejection, corrects it and gets an approval", async (t) => {
      const project = await scriptedProject(t, agent, `[[rule]]\nstep = "initial"\n${REJECTION}`, drafts(tool, 2));
      await prompt(project, agent);
      assert.deepEqual(statuses(project), ["CHANGES_REQUESTED", "APPROVED"]);
      assert.equal(told(project)[0].findings[0].title, TITLE);
      assert.match(project.runsOf("reviewer")[1].prompt, /draft 2/);
      const checked = await project.expect("APPROVED", "status", "--check");
      assert.deepEqual([checked.exit, spent(checked)], [0, { reviews: 2, corrections: 1 }]);
    });

    test("ends the gate with its third rejection, and gets no review of a fourth draft", async (t) => {
      const project = await scriptedProject(t, agent, `[[rule]]\n${REJECTION}`, drafts(tool, 4));
      await prompt(project, agent);
      assert.deepEqual(statuses(project), ["CHANGES_REQUESTED", "CHANGES_REQUESTED", "CLOSED_WITH_TBR", "STALE"]);
      assert.equal(project.runsOf("reviewer").length, 3);
      assert.deepEqual(spent(await project.expect("STALE", "status")), { reviews: 3, corrections: 2 });
      assert.equal((await project.expect("OK", "findings")).findings[0].title, TITLE);
    });

    test("is reviewed by another run of itself when nothing is configured", async (t) => {
      const project = await Project.withAgent(t, agent, (request) =>
        isReviewer(request) ? answer(request, "APPROVED") : drafts(tool, 1)(request, project),
      );
      project.branchFrom({ "greeting.txt": "Hello\n" });
      await register(project, agent, CODEX_KEYS.replace("env_vars = [", `$&"OPENAI_API_KEY", `));
      await prompt(project, agent);
      assert.deepEqual(statuses(project), ["APPROVED"]);
      assert.match(project.requests.find(isReviewer).text, /draft 1/);
    });

    test("aborts the review when its time for a tool is up, and the next call goes on", async (t) => {
      const model = (request) => (request.toolResults.length < 2 ? tool("review_run") : { text: "It is done." });
      const keys = CODEX_KEYS.replace(/(?<=tool_timeout_sec = )\d+/, TIMEOUT_SECONDS);
      const project = await scriptedProject(t, agent, `[[rule]]\ntimes = 1\ndo = "hang"\n`, model, keys);
      project.commit({ "greeting.txt": "Hello\n" });
      await prompt(project, agent, { MCP_TOOL_TIMEOUT: `${TIMEOUT_SECONDS * 1000}` });
      const [first, second] = project.requests.at(-1).toolResults;
      assert.match(first.output, /timed out/);
      assert.match(second.output, /"status":"APPROVED"/);
      assert.match(await project.output("log"), /aborted/);
    });
  });
}

describe("codex as a reviewer loads the server, and cannot hand its review on", () => {
  const cases = [
    ["with the manual's variables it is offered no tool", CODEX_KEYS, /unsupported call/],
    ["without them it finds the plan busy", CODEX_KEYS.replace(/^env_vars.*\n/m, ""), /REVIEW_BUSY/],
  ];
  for (const [name, keys, refusal] of cases) {
    test(name, async (t) => {
      const project = await Project.withAgent(t, "codex", (request) =>
        request.toolResults.length === 0 ? CLIENTS.codex.tool("review_run") : answer(request, "APPROVED"),
      );
      project.branchFrom({ "greeting.txt": "Hello\n" });
      project.commit({ "greeting.txt": "Good day\n" });
      await register(project, "codex", keys);
      assert.deepEqual(spent(await project.expect("APPROVED", "run")), { reviews: 1, corrections: 0 });
      assert.match(project.requests.at(-1).toolResults[0].output, refusal);
    });
  }
});
