// The packages that `scripts/package` built install quickly and work, with no Rust on the PATH.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { type TestContext, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";

import { serveRegistry } from "./npm-registry.ts";
import { built, PACKAGES } from "./packages.ts";
import { createBareSandbox } from "./sandbox.mjs";

const INSTALL_SECONDS_MAX = 15;

/** A new user's account, with git, Node and an empty repository. */
class Account {
  readonly sandbox = createBareSandbox();
  readonly t: TestContext;

  constructor(t: TestContext) {
    this.t = t;
    t.after(this.sandbox.remove);
    for (const name of ["npm", "npx"]) this.link(join(dirname(process.execPath), name), name);
    execFileSync("git", ["init", "--quiet", this.sandbox.project]);
  }

  link(program: string, name = "review-budget") {
    fs.symlinkSync(program, join(this.sandbox.bin, name));
  }

  run(program: string, ...args: string[]) {
    return promisify(execFile)(program, args, { cwd: this.sandbox.project, env: this.sandbox.env });
  }

  async install(program: string, ...args: string[]) {
    const started = performance.now();
    await this.run(program, ...args);
    const seconds = (performance.now() - started) / 1000;
    this.t.diagnostic(`installed in ${seconds.toFixed(1)} s`);
    assert(seconds < INSTALL_SECONDS_MAX, `the install took ${seconds} s`);
  }

  /** The sandbox's `bin` is in its root, so that is the prefix. */
  npmInstall(...args: string[]) {
    return this.install("npm", "install", "--global", "--prefix", this.sandbox.root, "--no-audit", ...args);
  }

  hookCommand(): string {
    const settings = fs.readFileSync(join(this.sandbox.project, ".claude/settings.json"), "utf8");
    return JSON.parse(settings).hooks.Stop[0].hooks[0].command;
  }
}

const registryOption = async (t: TestContext) => `--registry=${await serveRegistry(t, built(/\.tgz$/))}`;

const INSTALLERS = {
  "npm, from a registry": async (account) => account.npmInstall(await registryOption(account.t), "review-budget"),

  "npm, from files": (account) => account.npmInstall("--offline", ...built(/\.tgz$/)),

  async pip(account) {
    const venv = join(account.sandbox.root, "venv");
    execFileSync("python3", ["-m", "venv", venv]);
    await account.install(join(venv, "bin/pip"), "install", "--no-index", ...built(/\.whl$/));
    account.link(join(venv, "bin/review-budget"));
  },

  async "the archive"(account) {
    execFileSync("shasum", ["--check", ...built(/\.sha256$/)], { cwd: PACKAGES });
    const [archive] = built(/\.tar\.gz$/);
    execFileSync("tar", ["-xzf", archive, "--strip-components=1", "-C", account.sandbox.bin]);
  },
} satisfies Record<string, (account: Account) => Promise<void>>;

for (const [origin, install] of Object.entries(INSTALLERS)) {
  test(`installed with ${origin}, it runs the demo, has the PostgreSQL client and names itself in a hook`, async (t) => {
    const account = new Account(t);
    await assert.rejects(account.run("cargo", "--version"), { code: "ENOENT" });

    await install(account);

    assert.match((await account.run("review-budget", "demo")).stdout, /^APPROVED/m);
    const noServer = `postgres://${encodeURIComponent(account.sandbox.home)}/reviews`;
    await assert.rejects(account.run("review-budget", "--json", "--store", noServer, "store", "init"), {
      stdout: /REVIEW_STORE_UNAVAILABLE/,
    });
    await account.run("review-budget", "hook", "install");
    assert.equal(account.hookCommand(), "review-budget hook");
  });
}

test("npm's launcher passes on the input, a signal and the exit code", { timeout: 60_000 }, async (t) => {
  const account = new Account(t);
  await INSTALLERS["npm, from files"](account);
  const [config, task] = ["config.toml", "task"].map((name) => join(account.sandbox.root, name));
  fs.writeFileSync(config, `provider.slow.command = ["sh", "-c", "cat >../part; mv ../part ../task; sleep 600"]`);

  const running = account.run("review-budget", "--json", "--config", config, "exec", "--provider", "slow");
  running.child.stdin?.end("Count the till");
  while (!fs.existsSync(task)) await Promise.race([running, setTimeout(20)]);
  running.child.kill("SIGINT");

  await assert.rejects(running, { code: 130, stdout: /ABORTED/ });
  assert.match(fs.readFileSync(task, "utf8"), /Count the till/);
});

test("a hook that was installed through npx names a program that is still there afterwards", async (t) => {
  const account = new Account(t);

  await account.run("npx", "--yes", "--no-audit", await registryOption(t), "review-budget", "hook", "install");

  assert.match(account.hookCommand(), /node_modules\/@review-budget\/.* hook$/);
  await account.run("sh", "-c", `${account.hookCommand()} --help`);
});

test("without its platform's package, npm's launcher says what is missing", async (t) => {
  const account = new Account(t);
  await account.npmInstall("--offline", ...built(/^review-budget-\d.*\.tgz$/));

  await assert.rejects(account.run("review-budget", "demo"), { code: 1, stderr: /@review-budget\/.* not installed/ });
});
