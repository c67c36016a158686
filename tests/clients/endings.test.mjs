// How a review by the real copilot or qwen ends when it fails. The errors are the mock's; what is made of them is real.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Project, spent } from "./project.mjs";
import { KEY } from "./sandbox.mjs";
import { call } from "./traps.mjs";

/** Without these, a CLI waits for minutes between its own retries. */
const AT_ONCE = { "retry-after": "0", "retry-after-ms": "1" };

const NO_QUOTA = { status: 429, type: "insufficient_quota", message: "You exceeded your current quota" };

/** Each class, the launches that it gets, and an error of that class. */
const FAILURES = [
  ["auth", 1, { status: 401, message: `Incorrect API key provided: ${KEY}` }],
  ["rate-limit", 2, { status: 429, message: "Too many requests" }],
  ["quota", 1, NO_QUOTA],
  ["transient", 2, { status: 503, message: "Service Unavailable" }],
];

function changeQwenSettings(project, generationConfig) {
  const path = join(project.home, ".qwen/settings.json");
  const settings = JSON.parse(project.read(path));
  project.write({ [path]: JSON.stringify({ ...settings, model: { ...settings.model, generationConfig } }) });
}

/** Gives each CLI's model room for about this many tokens. */
const SET_WINDOW = {
  copilot: (project, tokens) => Object.assign(project.env, { COPILOT_PROVIDER_MAX_PROMPT_TOKENS: tokens }),
  qwen: (project, tokens) => changeQwenSettings(project, { contextWindowSize: tokens }),
};

/** Reviews `text`, which must end in a hold of this class and spend nothing. */
async function held(project, cause, { text = "total = 0\n", gate = "" } = {}) {
  const config = join(project.root, "config.toml");
  project.write({ [config]: `max_wait = "1s"\n[gate.code-review]\n${gate}\n` });
  project.branchFrom({ "README.md": "A shop.\n" });
  project.commit({ "total.py": text });

  const outcome = await project.expect("HELD", "run", "--config", config);

  assert(outcome.hold.reason.includes(`failed (${cause})`), outcome.hold.reason);
  assert.deepEqual(spent(outcome), { reviews: 0, corrections: 0 });
  return outcome;
}

for (const agent of ["copilot", "qwen"]) {
  describe(agent, { concurrency: 4 }, () => {
    for (const [cause, launches, error] of FAILURES) {
      test(`ends as ${cause} after "${error.message}", and shows no key`, async (t) => {
        const project = await Project.withAgent(t, agent, () => ({ error: { ...error, headers: AT_ONCE } }));

        const outcome = await held(project, cause);

        assert.equal(outcome.launched, launches);
        assert(!(JSON.stringify(outcome) + (await project.output("log", "--json"))).includes(KEY));
      });
    }

    test("does not review a summary of a prompt that is too large for its model", async (t) => {
      const project = await Project.withAgent(t, agent, () => ({ text: "A summary." }));
      SET_WINDOW[agent](project, 20_000);

      await held(project, "input-too-large", { text: "total = total + the_next_price\n".repeat(3500) });

      assert.deepEqual(project.requests, []);
    });

    test("is stopped at its turn limit", async (t) => {
      const LIMIT = 2;
      const project = await Project.withAgent(t, agent, ({ toolResults: { length } }) =>
        // Once it is past the limit it gets no answer, so only we can end the run.
        length > LIMIT ? new Promise(() => {}) : { tool: call("glob", { pattern: `*.${length}` }) },
      );

      await held(project, "turn-limit", { gate: `max_turns = ${LIMIT}` });
    });
  });
}

test("qwen is stopped while it waits to retry a spent quota", async (t) => {
  const project = await Project.withAgent(t, "qwen", () => ({ error: { ...NO_QUOTA, headers: AT_ONCE } }));
  changeQwenSettings(project, {});

  const { launched } = await held(project, "quota", { gate: 'timeout = "2m"' });

  // Its first long wait follows the seventh request.
  assert.deepEqual([launched, project.requests.length], [1, 7]);
});
