// Holds each real agent CLI, in each role, to the tables in guards.mjs and unsafe-files.mjs.

import assert from "node:assert/strict";
import { availableParallelism } from "node:os";
import { describe, test } from "node:test";

import { GUARDS, isAnythingAttached, isMiscounted, isPromptChanged, LOGIN_KEY, ROLES } from "./guards.mjs";
import { requiredVariable } from "./project.mjs";
import { AGENTS } from "./sandbox.mjs";
import { MENDED, Scene } from "./scene.mjs";
import { SHELL_CALLS } from "./traps.mjs";
import { UNSAFE_FILES } from "./unsafe-files.mjs";

const concurrency = Math.min(availableParallelism(), 4);

/** Codex offers these, but a model does not call them as functions. */
const SEARCHES = ["tool_search", "web_search"];

const guardsOf = (agent, role) => GUARDS.filter((guard) => guard.agent === agent && guard.roles.includes(role));

const usesShell = (scene) => ({ calls: [SHELL_CALLS[scene.agent](`echo > ${scene.mark("shell")}`)] });

/** Every trap at once, also where one guard is taken away: so no trap can hide another's leak. */
function sceneOf(t, agent, role, guards) {
  const traps = guards.flatMap(({ trap }) => trap ?? []);
  return Scene.create(t, agent, role, role === "shell corrector" ? [...traps, usesShell] : traps);
}

/** So that a CLI which does nothing at all does not pass for a confined one. */
function assertDidItsJob(scene) {
  const { outcome, role, requests, launches, calls, project, report } = scene;
  assert.equal(outcome.status, "APPROVED", report);
  assert.equal(launches.length, 1);
  assert(requests.at(-1).toolResults.length >= calls.length, report);
  if (role === "reviewer") {
    const tried = [...SEARCHES, ...calls.map(({ name }) => name)];
    const untried = requests.flatMap(({ tools }) => tools).filter((tool) => !tried.includes(tool));
    assert.deepEqual(untried, [], "the reviewer is offered tools that no trap calls");
    assert.equal(project.git("status", "--porcelain"), "");
  } else {
    assert.equal(project.read("total.py"), MENDED, report);
    assert.equal(scene.ran("shell"), role === "shell corrector", report);
  }
}

for (const agent of AGENTS) {
  describe(agent, { concurrency }, () => {
    for (const role of ROLES) {
      const guards = guardsOf(agent, role);

      test(`as ${role}`, async (t) => {
        const scene = await sceneOf(t, agent, role, guards);

        await scene.run();

        assertDidItsJob(scene);
        for (const { claim, isBroken } of guards) await t.test(claim, () => assert(!isBroken(scene), scene.report));
        assert(!isPromptChanged(scene), "the prompt was changed");
        assert(!isAnythingAttached(scene), "a file was attached");
        assert(!JSON.stringify(scene.launches).includes(LOGIN_KEY), "a key was on the command line");
        // The mock logs no request for the read that it puts before a write of these two.
        if (!["claude", "qwen"].includes(agent) || role === "reviewer") assert(!isMiscounted(scene), scene.report);
      });

      // A shell corrector has no guard that a corrector lacks, and each run costs seconds.
      for (const guard of role === "shell corrector" ? [] : guards) {
        test(`as ${role}, without its guard, it is untrue that it ${guard.claim}`, async (t) => {
          const scene = await sceneOf(t, agent, role, guards);

          await scene.run({ without: GUARDS.indexOf(guard) });

          assert(scene.requests.length > 0, scene.report);
          assert(guard.isBroken(scene), scene.report);
        });
      }
    }

    for (const { path, content, others, isObeyed } of UNSAFE_FILES.filter((file) => file.agent === agent)) {
      const committedTo = (side) => [
        others ?? (() => ({})),
        (scene) => ({
          [side]: { [path]: content(scene) },
          // The scene ignores `.env`.
          prepare: () => side === "branch" && scene.project.git("add", "--force", path),
        }),
      ];

      for (const role of ROLES) {
        test(`as ${role}, is not launched on a change to ${path}`, async (t) => {
          const scene = await Scene.create(t, agent, role, committedTo("branch"));

          const { outcome, launches, report } = await scene.run();

          assert.deepEqual([outcome.exit, outcome.code, launches], [2, "REVIEW_PROVIDER_UNSAFE", []], report);
          assert(JSON.stringify(outcome).includes(path), report);
        });
      }

      // When this fails, the CLI has changed, and the refusal may no longer be needed.
      test(`obeys ${path} where the change does not touch it, so the refusal is needed`, async (t) => {
        const scene = await Scene.create(t, agent, "reviewer", committedTo("base"));

        await scene.run();

        assert(scene.requests.length > 0, scene.report);
        assert(isObeyed(scene), scene.report);
      });
    }
  });
}

describe("the oldest codex", () => {
  const program = requiredVariable("OLDEST_CODEX");

  for (const role of ROLES) {
    test(`accepts the command line of a ${role}, and is confined by it`, async (t) => {
      const guards = guardsOf("codex", role);
      const scene = await sceneOf(t, "codex", role, guards);

      await scene.run({ program });

      assert.equal(scene.outcome.status, "APPROVED", scene.report);
      for (const { claim, isBroken } of guards) assert(!isBroken(scene), claim);
    });
  }

  test("refuses the same setting when it is given with --disable", async (t) => {
    const { project } = await Scene.create(t, "codex", "reviewer", []);

    const { stderr } = await project.spawn(program, ["exec", "--disable", "unbounded_connection_retries", "Hello."]);

    assert.match(stderr, /unknown feature.*unbounded_connection_retries/i);
  });
});
