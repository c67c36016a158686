// Real Pi in a sandbox, with the packed extension installed, a scripted model and a scripted reviewer.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { startMockModel } from "../../tests/clients/mock-model.mjs";
import { createSandbox } from "../../tests/clients/sandbox.mjs";

const { EXTENSION_ARCHIVE, REVIEW_BUDGET_BIN } = process.env;
assert(EXTENSION_ARCHIVE && REVIEW_BUDGET_BIN, "set EXTENSION_ARCHIVE and REVIEW_BUDGET_BIN");

const PROMPT = "Get the change reviewed.";

const programPath = (name) => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();
const TERMINAL = programPath("script");

export const tool = (name, input = {}) => ({ tool: { name, input } });

/** A repository with a change on a branch, whose reviewer plays `scenario`. Unpacking is quicker than npm. */
export async function createProject(t, scenario, { withNpm = false } = {}) {
  let script = [];
  const model = await startMockModel(() => script.shift() ?? { text: "Done." });
  const { root, bin, project, env, remove } = createSandbox("pi", model.url);
  t.after(() => model.close().finally(remove));
  const run = (program, ...args) => execFileSync(program, args, { cwd: project, env, encoding: "utf8", stdio: "pipe" });

  fs.symlinkSync(REVIEW_BUDGET_BIN, join(bin, "review-budget"));
  if (withNpm) {
    fs.symlinkSync(programPath("npm"), join(bin, "npm"));
    run("pi", "install", `npm:pi-review-budget@file:${EXTENSION_ARCHIVE}`);
  } else {
    execFileSync("tar", ["--extract", "--file", EXTENSION_ARCHIVE, "--directory", root]);
    run("pi", "install", join(root, "package"));
  }

  fs.writeFileSync(join(root, "scenario.toml"), scenario);
  const command = JSON.stringify(["review-budget", "agent", join(root, "scenario.toml")]);
  const config = `[provider.scripted]\ncommand = ${command}\n[gate.code-review]\nreviewer = "scripted"\n`;
  fs.writeFileSync(join(project, ".review-budget.toml"), config);
  run("git", "init");
  run("git", "add", ".");
  run("git", "commit", "--message", "Start");
  run("git", "switch", "--create", "feature/totals");
  fs.writeFileSync(join(project, "total.py"), "total = 1\n");

  const launch = (args, extra, cwd = project) =>
    spawn("pi", ["--no-session", ...args], { cwd, env: { ...env, ...extra }, stdio: ["pipe", "pipe", "inherit"] });
  const toolOutputs = () => model.requests.at(-1)?.toolResults.map(({ output }) => output);

  return {
    bin,
    project,
    model,
    run,
    status: () => JSON.parse(run("review-budget", "--json", "status")),

    /** What the scripted reviewer and corrector were asked, in order. */
    agentRuns() {
      const log = join(root, "scenario.log");
      return fs.existsSync(log) ? fs.readFileSync(log, "utf8").trim().split("\n").map(JSON.parse) : [];
    },

    /** A conversation with a UI, in which the model gives `replies` and the person gives `answers`. */
    async converse(replies, { prompts = [PROMPT], answers = [], environment, cwd, abortOn, reloads = false } = {}) {
      script = [...replies];
      const pi = launch(["--mode", "rpc", "--extension", join(import.meta.dirname, "reload.mjs")], environment, cwd);
      const closed = once(pi, "close");
      t.after(() => pi.kill());
      const send = (message) => pi.stdin.write(`${JSON.stringify(message)}\n`);
      const seen = { dialogs: [], statusLines: [], notices: [] };
      const unsaid = [...prompts];
      // A command starts no turn, so its response is its end.
      const say = (message) => send({ id: message.startsWith("/") ? "command" : "words", type: "prompt", message });
      const ask = () => (unsaid.length > 0 ? say(unsaid.shift()) : pi.stdin.end());
      if (reloads) say("/reload-extensions");
      else ask();
      for await (const line of createInterface(pi.stdout)) {
        const event = JSON.parse(line);
        assert.notEqual(event.type, "extension_error", line);
        if (event.id === "command" || event.type === "agent_settled") ask();
        if (event.type === "tool_execution_update" && abortOn?.test(line)) send({ type: "abort" });
        if (event.method === "setStatus") seen.statusLines.push(event.statusText);
        if (event.method === "notify") seen.notices.push(event.message);
        if (event.method === "confirm" || event.method === "input") {
          const answer = answers[seen.dialogs.push(event) - 1];
          assert(answer, `an unexpected dialog: ${line}`);
          send({ type: "extension_ui_response", id: event.id, ...answer });
        }
      }
      await closed;
      assert.equal(seen.dialogs.length, answers.length);
      return { ...seen, outputs: toolOutputs() };
    },

    /** All that Pi writes to a terminal for one prompt. */
    async watch(replies) {
      script = [...replies, { text: "THE-END" }];
      const command = `pi --no-session '${PROMPT}'`;
      const terminal = spawn(TERMINAL, ["--quiet", "--command", command, "/dev/null"], {
        cwd: project,
        env: { ...env, SHELL: join(bin, "sh"), TERM: "xterm-256color", COLUMNS: "160", LINES: "100" },
      });
      t.after(() => terminal.kill());
      let written = "";
      terminal.stdout.setEncoding("utf8").on("data", (text) => {
        written += text;
        if (written.includes("THE-END") && terminal.stdin.writable) terminal.stdin.end("\x04");
      });
      await once(terminal, "close");
      return written;
    },

    /** One prompt with no UI. */
    async print(replies) {
      script = [...replies];
      const pi = launch(["--print", "--mode", "json"]);
      pi.stdin.end(PROMPT);
      pi.stdout.resume();
      await once(pi, "close");
      return toolOutputs();
    },
  };
}
