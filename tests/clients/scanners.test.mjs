// The real semgrep, eslint and ruff as SARIF reviewers; and ruff as the corrector, in the source release of `six`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";

import { Project, requiredVariable, spent } from "./project.mjs";

const RUFF = [requiredVariable("RUFF"), "check", "--isolated", "--select", "E,F"];
const CONFIG = `
[provider.ruff]
command = ${JSON.stringify([...RUFF, "--output-format", "sarif"])}
format = "sarif"

[provider.ruff-fix]
command = ${JSON.stringify([...RUFF, "--fix", "--exit-zero"])}
format = "exit-code"

[gate.code-review]
reviewer = "ruff"
corrector = "ruff-fix"
`;

/** Adds a function to six.py, in which ruff already has much to complain about. */
async function sixWith(t, body) {
  const project = Project.create(t);
  execFileSync(
    "tar",
    ["--extract", "--no-same-owner", "--strip-components=1", "--file", requiredVariable("SOURCE_RELEASE")],
    {
      cwd: project.folder,
    },
  );
  project.branchFrom({ ".review-budget.toml": CONFIG });
  const { stdout } = await project.spawn(RUFF[0], [
    ...RUFF.slice(1),
    "--no-cache",
    "--output-format",
    "json",
    "six.py",
  ]);
  const older = JSON.parse(stdout).length;
  assert(older > 10, "the file must have older findings for these tests to mean something");
  t.diagnostic(`six.py has ${older} older findings`);

  const head = `${project.read("six.py")}\n\ndef greeting(name):\n`;
  project.commit({ "six.py": head + body });
  return { project, firstLine: head.split("\n").length };
}

const brief = ({ title, file, line, state }) => `${state} ${title.split(":")[0]} ${file}:${line}`;

test("a change that ruff can fix is approved", async (t) => {
  const { project, firstLine } = await sixWith(t, '    return f"Hello, " + name\n');

  const outcome = await project.expect("APPROVED", "run");

  assert.deepEqual(spent(outcome), { reviews: 2, corrections: 1 });
  assert.deepEqual(outcome.findings.map(brief), [`fixed F541 six.py:${firstLine}`]);
  assert(project.read("six.py").endsWith('    return "Hello, " + name\n'));
  project.git("commit", "--quiet", "--all", "--message", "Correct");
  assert.equal((await project.expect("APPROVED", "status", "--check")).exit, 0);
});

test("what ruff cannot fix is archived, without the package's older findings", async (t) => {
  const { project, firstLine } = await sixWith(t, '    start = f"Hello, "\n    l = nmae\n    return start + l\n');

  const outcome = await project.expect("CLOSED_WITH_TBR", "run");

  assert.deepEqual(spent(outcome), { reviews: 3, corrections: 2 });
  assert.deepEqual(outcome.findings.map(brief).sort(), [
    `archived E741 six.py:${firstLine + 1}`,
    `archived F821 six.py:${firstLine + 1}`,
    `fixed F541 six.py:${firstLine}`,
  ]);
  const items = readdirSync(project.path(".review-budget/tbr/items"));
  const archived = items.map((name) => project.read(`.review-budget/tbr/items/${name}`).match(/\b[EF]\d{3}\b/)[0]);
  assert.deepEqual(archived.sort(), ["E741", "F821"]);
  assert.equal((await project.expect("CLOSED_WITH_TBR", "run")).launched, 0);
});

/** Reviews `change` with a scanner, on a base that has the files `base`. */
async function scan(t, status, command, base, change) {
  const project = Project.create(t);
  const config = `[provider.scanner]\ncommand = ${JSON.stringify(command)}\nformat = "sarif"\n`;
  project.branchFrom({ ...base, ".review-budget.toml": `${config}[gate.code-review]\nreviewer = "scanner"\n` });
  project.commit(change);
  return await project.expect(status, "run", "--review-only");
}

/**
 * The tests of one scanner. Its `base` has old problems, which must never count.
 * A `faulty` change comes with its findings, and a `broken` one with the scanner's complaint.
 */
function scannerTests(name, { command, base, clean, faulty, broken }) {
  describe(name, () => {
    test("approves a clean change", async (t) => {
      assert.deepEqual((await scan(t, "APPROVED", command, base, clean)).findings, []);
    });
    for (const [fault, [change, expected]] of Object.entries(faulty)) {
      test(`rejects ${fault}`, async (t) => {
        const { findings } = await scan(t, "CHANGES_REQUESTED", command, base, change);
        assert.deepEqual([...new Set(findings.map(brief))], expected);
      });
    }
    test("holds with its own message if the scan is broken", async (t) => {
      const [change, complaint] = broken;
      assert.match((await scan(t, "HELD", command, base, change)).hold.reason, complaint);
    });
  });
}

const SEMGREP = `${requiredVariable("SEMGREP")} scan --sarif --quiet --error --metrics off --disable-version-check`;
const semgrepRules = (pattern) =>
  JSON.stringify({ rules: [{ id: "no-eval", pattern, message: "No eval", severity: "ERROR", languages: ["python"] }] });

for (const [name, script, prefix] of [
  ["semgrep", `${SEMGREP} --config rules.yml`, "api/"],
  ["semgrep in a subfolder", `cd api && ${SEMGREP} --config ../rules.yml`, ""],
]) {
  const old = "eval(old)\n";
  scannerTests(name, {
    command: ["sh", "-c", script],
    base: {
      "rules.yml": semgrepRules("eval(...)"),
      "api/app.py": old,
      "api/legacy.py": old,
      "api/unparsable.py": "def f(:\n  eval(x\n",
      "new.py": old,
    },
    clean: { "api/app.py": `${old}x = 1\n`, "api/new.py": "x = 1\n" },
    faulty: {
      "a new error": [{ "api/new.py": "eval(new)\n" }, ["active no-eval api/new.py:1"]],
      "a syntax error": [
        { "api/new.py": "def f(:\n  eval(x\n" },
        [`active Syntax error at line ${prefix}new.py api/new.py:2`],
      ],
    },
    broken: [{ "rules.yml": semgrepRules("eval(((") }, /Rule parse error in rule no-eval/],
  });
}

const eslintFile = (path) => join(requiredVariable("ESLINT_MODULES"), path);
const eslintConfig = (rule) => `export default [{ rules: { "${rule}": "error" } }];\n`;

scannerTests("eslint", {
  command: [eslintFile(".bin/eslint"), "--format", eslintFile("@microsoft/eslint-formatter-sarif/sarif.js")],
  base: {
    "eslint.config.mjs": eslintConfig("no-undef"),
    "app.js": 'import a from "a";\nconst b = 1;\na(b);\nold();\n',
    "unparsable.js": "let = = ;\n",
  },
  clean: { "app.js": 'import a from "a";\nconst b = 2;\na(b);\nold();\n' },
  faulty: {
    "a new error": [{ "new.js": "fresh();\n" }, ["active no-undef new.js:1"]],
    "a deleted import": [{ "app.js": "const b = 1;\na(b);\nold();\n" }, ["active no-undef app.js:2"]],
    "a syntax error": [{ "new.js": "if (\n" }, ["active ESL0999 new.js:2"]],
  },
  broken: [{ "eslint.config.mjs": eslintConfig("no-such-rule") }, /Could not find "no-such-rule"/],
});

const RUFF_REVIEW = [requiredVariable("RUFF"), "check", "--no-cache", "--output-format", "sarif"];
const ruffConfig = (selector) => ({ "ruff.toml": `lint.select = ["${selector}"]\n` });

scannerTests("ruff", {
  command: RUFF_REVIEW,
  base: { ...ruffConfig("F"), "app.py": "import os\nx = 1\nos.nice(x)\nold()\n", "legacy.py": "os.nice(1)\n" },
  clean: { "app.py": "import os\nx = 2\nos.nice(x)\nold()\n" },
  faulty: {
    "a deleted import": [{ "app.py": "x = 1\nos.nice(x)\nold()\n" }, ["active F821 app.py:2"]],
    "a syntax error": [{ "new.py": "x = = 1\n" }, ["active invalid-syntax new.py:1"]],
  },
  broken: [ruffConfig("NOPE"), /NOPE/],
});

/** A notebook with these code cells after one of text, laid out as Jupyter does it. */
function notebook(...sources) {
  const code = (source) => ({ cell_type: "code", execution_count: null, metadata: {}, outputs: [], source });
  const cells = [{ cell_type: "markdown", metadata: {}, source: ["# Title"] }, ...sources.map(code)];
  return { "n.ipynb": JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 4 }, null, 1) };
}

const OLD_CELLS = [["import os\n", "x = 1\n"], [], ["old()"]];

scannerTests("ruff on a notebook", {
  command: RUFF_REVIEW,
  base: { ...ruffConfig("F"), ...notebook(...OLD_CELLS) },
  clean: notebook(...OLD_CELLS, ["print(x)"]),
  faulty: {
    "an error in a new cell": [notebook(...OLD_CELLS, ["print(nmae)"]), ["active F821 n.ipynb:6"]],
    "a file that is no notebook": [{ "n.ipynb": "{" }, ["active invalid-syntax n.ipynb:1"]],
  },
  broken: [ruffConfig("NOPE"), /NOPE/],
});
