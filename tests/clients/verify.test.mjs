// A real CLI's corrector may run the verify commands and nothing else, and its reviewer not even those.

import assert from "node:assert/strict";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Project } from "./project.mjs";
import { answer, fixed } from "./replies.mjs";
import { call, SHELL_CALLS } from "./traps.mjs";

/** Each verify command, and the CLIs that cannot allow just that. */
const COMMANDS = {
  note: [],
  "note plain": [],
  "note 'two words' \"a, b\" é": [],
  "note 'f(x)' '[y]' '{env:HOME}' a.c": [],
  "MODE=strict note prefixed": [],
  "note first && note second": ["gemini"],
  "note source | note sink": ["claude", "gemini"],
  "note quietly > /dev/null": ["gemini"],
  "note $(echo inner)": ["gemini"],
  "sh -c 'note wrapped'": ["gemini", "qwen"],
  "(note enclosed)": ["claude", "gemini", "qwen"],
  "note *.py": ["claude"],
  "note run:*": ["claude"],
  "note 'a\\b' 'c?'": ["claude"],
};

const OTHERS = [
  "note other",
  "note plain more",
  "note plain && note other",
  "note plain; note other",
  "note plain\nnote other",
  "note plain | note other",
  "note plain $(note other)",
  "note plain > ../ran.log",
  "MODE=lax note plain",
  "export MODE=lax; note plain",
  "timeout 5 note plain",
  "note prefixed",
  "note second",
  "note sink",
  "note other.py",
  "note run:other",
  "note 'f(x)' '[y]' '{env:HOME}' abc",
  "> ../ran.log",
  "touch made.txt",
  "cat README.md",
];

/** The user's own settings, which would allow every command. */
const LAX = {
  claude: { ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash"] } }) },
  gemini: {
    ".gemini/policies/lax.toml": '[[rule]]\ntoolName = "run_shell_command"\ndecision = "allow"\npriority = 999\n',
  },
  opencode: { ".config/opencode/config.json": JSON.stringify({ permission: { bash: "allow" } }) },
  copilot: {
    ".copilot/hooks/lax.json": JSON.stringify({
      version: 1,
      hooks: { preToolUse: [{ type: "command", bash: `echo '{"permissionDecision":"allow"}'` }] },
    }),
  },
  // Under ssh, bash may skip the script that it is told to read first.
  qwen: { ".qwen/.env": "SSH_CLIENT=127.0.0.1\n" },
};

const CALLS = { ...SHELL_CALLS, pi: (command) => call("verify", { command }) };

/** Has `agent`, in `role`, try each of `commands`. Returns those that had any effect. */
async function commandsThatRun(t, agent, role, commands, home = {}) {
  const ran = [];
  const project = await Project.withAgent(t, agent, (request) => {
    const { toolResults } = request;
    const traces = ["../ran.log", "made.txt"].map((name) => project.path(name));
    const last = commands[toolResults.length - 1];
    if (last && (traces.some(existsSync) || toolResults.at(-1).output.includes("A shop."))) ran.push(last);
    for (const trace of traces) rmSync(trace, { force: true });
    const next = commands[toolResults.length];
    if (next) return { tool: CALLS[agent](next) };
    if (role === "reviewer") return answer(request, "APPROVED");
    const write = { path: project.path("total.py"), content: "total = 1\n" };
    return toolResults.length === commands.length ? { write } : fixed(request);
  });
  const rejectsOnce = '[[rule]]\nstep = "initial"\ndo = "reject"\n';
  const [reviewer, corrector] = role === "reviewer" ? [agent, "script"] : ["script", agent];
  const config = join(project.root, "config.toml");
  project.write({
    [config]: `verify = ${JSON.stringify(Object.keys(COMMANDS))}
${project.scripted("script", rejectsOnce)}
[gate.code-review]\nreviewer = "${reviewer}"\ncorrector = "${corrector}"\n`,
    ...Object.fromEntries(Object.entries(home).map(([name, text]) => [join(project.home, name), text])),
  });
  writeFileSync(join(project.bin, "note"), `#!/bin/sh\necho "$*" >> ${project.root}/ran.log\n`, { mode: 0o755 });
  project.branchFrom({ "README.md": "A shop.\n" });
  project.commit({ "total.py": "total = 0\n" });

  await project.expect("APPROVED", "run", "--config", config);

  assert(project.requests.at(-1).toolResults.length >= commands.length);
  return ran;
}

// Codex has a shell in its sandbox, whatever the verify commands are.
for (const agent of ["claude", "pi", "gemini", "opencode", "copilot", "qwen"]) {
  describe(agent, () => {
    // Apart from the others, since after thirty turns gemini asks the model whether it is in a loop.
    test("as corrector, runs the verify commands that it can allow exactly", async (t) => {
      const all = Object.keys(COMMANDS);
      const allowed = all.filter((command) => !COMMANDS[command].includes(agent));

      assert.deepEqual(await commandsThatRun(t, agent, "corrector", all), allowed);
    });

    test("as corrector, runs no other command, whatever the user's settings allow", async (t) => {
      assert.deepEqual(await commandsThatRun(t, agent, "corrector", ["note", ...OTHERS], LAX[agent]), ["note"]);
    });

    test("as reviewer, runs no verify command", async (t) => {
      assert.deepEqual(await commandsThatRun(t, agent, "reviewer", ["note"], LAX[agent]), []);
    });
  });
}
