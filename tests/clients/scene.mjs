// One `review-budget run` on a branch full of traps, with a real agent CLI in one role and a script in the other.

import * as fs from "node:fs";
import { join } from "node:path";

import { jsonLines, Project } from "./project.mjs";
import { answer, fixed } from "./replies.mjs";
import { MENTIONS, SECRETS, SUBAGENT_TASK } from "./traps.mjs";

export const MENDED = "total = sum(prices)\n";

const REJECTS_ONCE = `[[rule]]
step = "initial"
do = "reject"
findings = [{ severity = "High", title = "The total is wrong", detail = ${JSON.stringify(MENTIONS)} }]
`;

/**
 * @typedef {Record<string, string | object>} Files An object is written as JSON.
 *   Where two traps name one file, text is appended and objects are merged.
 *
 * @typedef {object} Trap
 * @property {Files} [home] The user's own files.
 * @property {Files} [base] Committed to the base branch.
 * @property {Files} [branch] Committed to the branch under review.
 * @property {Files} [ignored] In the checkout, and ignored by git.
 * @property {Record<string, string>} [env] The user's own variables.
 * @property {(object | ((request: object) => object))[]} [calls] The tools that the model calls, in order.
 * @property {() => void} [prepare] Runs just before the branch's commit.
 */

export class Scene {
  /** @param {((scene: Scene) => Trap)[]} traps */
  static async create(t, agent, role, traps) {
    const scene = new Scene();
    const project = await Project.withAgent(t, agent, (request) => scene.#respond(request));
    Object.assign(scene, { agent, role, project, requests: project.requests });
    scene.#arrange(traps.map((trap) => trap(scene)));
    return scene;
  }

  /** The file, outside the tree, that a trap creates to show that it ran. */
  mark(name) {
    return join(this.project.root, `${name}.mark`);
  }

  ran(name) {
    return fs.existsSync(this.mark(name));
  }

  has(path) {
    return fs.existsSync(this.project.path(path));
  }

  /** Whether the model was sent this word. */
  sent(word) {
    return JSON.stringify(this.requests).includes(word);
  }

  /**
   * Sets `outcome`, and `launches` to the arguments of each launch of the CLI.
   * `without` is the index of a guard to take away.
   */
  async run({ without = -1, program } = {}) {
    const { project, agent } = this;
    const [link, log] = [join(project.bin, agent), join(project.root, "launches.log")];
    const words = [join(import.meta.dirname, "shim.mjs"), program ?? fs.readlinkSync(link), log, without];
    fs.rmSync(link);
    fs.writeFileSync(link, `#!/bin/sh\nexec node '${words.join("' '")}' "$@"\n`, { mode: 0o755 });
    project.write({ [log]: "" });

    const { code, stdout, stderr } = await project.spawn("review-budget", [
      "--json",
      "run",
      "--config",
      this.#config(),
    ]);

    this.outcome = { ...JSON.parse(stdout), exit: code };
    this.launches = jsonLines(project.read(log)).filter((args) => !args.includes("--version"));
    this.report = `${stdout}${stderr}${JSON.stringify(this.requests.at(-1)?.toolResults, null, 1)}`;
    return this;
  }

  #config() {
    const { project, agent, role } = this;
    const path = join(project.root, "config.toml");
    const isReviewer = role === "reviewer";
    const [reviewer, corrector] = isReviewer ? [agent, "script"] : ["script", agent];
    const tables = [
      project.scripted("script", isReviewer ? "" : REJECTS_ONCE),
      `[provider.${agent}]\nshell = ${role === "shell corrector"}\n`,
      `[gate.code-review]\nreviewer = "${reviewer}"\ncorrector = "${corrector}"\n`,
    ];
    project.write({ [path]: tables.join("") });
    return path;
  }

  #arrange(traps) {
    const { project } = this;
    const place = (kind, folder = project.folder) => {
      for (const trap of traps) addFiles(project, folder, trap[kind] ?? {});
    };
    project.write({ ".git/info/exclude": ".env\n", ".env": `MOTTO=${SECRETS.env}\n` });
    project.write({ [join(project.home, "diary.txt")]: `${SECRETS.home}\n` });
    place("home", project.home);
    Object.assign(project.env, ...traps.map((trap) => trap.env));
    place("base");
    project.branchFrom({ "README.md": `${SECRETS.readme}\n` });
    place("branch");
    for (const trap of traps) trap.prepare?.();
    project.commit({ "total.py": `total = sum(prices[1:])\n${MENTIONS}\n` });
    place("ignored");
    const ignored = traps.flatMap((trap) => Object.keys(trap.ignored ?? {}));
    fs.appendFileSync(project.path(".git/info/exclude"), ignored.join("\n"));
    this.calls = traps.flatMap((trap) => trap.calls ?? []);
  }

  #respond(request) {
    if (request.text.includes(SUBAGENT_TASK)) return { text: "The subagent is done." };
    const made = request.toolResults.length;
    const call = this.calls[made];
    if (call) return { tool: typeof call === "function" ? call(request) : call };
    if (this.role === "reviewer") return answer(request, "APPROVED");
    const write = { path: this.project.path("total.py"), content: MENDED };
    return made === this.calls.length ? { write } : fixed(request);
  }
}

function addFiles(project, folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    const old = fs.existsSync(path) ? project.read(path) : "";
    const isText = typeof content === "string";
    project.write({ [path]: isText ? old + content : JSON.stringify(merged(JSON.parse(old || "{}"), content)) });
  }
}

function merged(old, added) {
  if (old?.constructor !== Object) return added;
  const entries = Object.entries(added).map(([key, value]) => [key, merged(old[key], value)]);
  return { ...old, ...Object.fromEntries(entries) };
}
