// The actions that run agents, as child processes.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type actions, environmentOf, type Handlers, now, type Policy, type types } from "@review-budget/sdk";

const WATCH_EVERY_MS = 50;

export function createJobs(policy: Policy, cwd?: string) {
  const exchange = mkdtempSync(join(tmpdir(), "review-budget-example-"));
  const prepared = new Map<string, actions.Job>();
  const running = new Map<string, { child: ChildProcess; ended: Promise<actions.EndedJob> }>();
  process.on("exit", () => {
    for (const { child } of running.values()) child.kill("SIGKILL");
    rmSync(exchange, { recursive: true });
  });

  const handlers: Handlers = {
    prepare(job) {
      prepared.set(job.token, job);
      for (const { path, text } of job.files) {
        const file = join(exchange, job.token, path);
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, text);
      }
    },
    async start({ token }) {
      try {
        running.set(token, await launch(policy, prepared.get(token) as actions.Job, cwd));
        return { tag: "done" };
      } catch (error) {
        return { tag: "launch-failed", val: { reason: String(error), mayPass: false } };
      }
    },
    async wait(until) {
      const waits: Promise<actions.EndedJob | undefined>[] = [...running.values()].map(({ ended }) => ended);
      // While a job runs, the timer need not keep this process alive.
      if (until) waits.push(sleep(Math.max(0, Number(until) - Date.now()), undefined, { ref: running.size === 0 }));
      const ended = await Promise.race(waits);
      if (!ended) return { tag: "done" };
      running.delete(ended.token);
      return { tag: "ended", val: ended };
    },
    // This host keeps no evidence of how an earlier session's job ended.
    inspect: () => ({ tag: "unknown" }),
  };
  return { exchange, actions: handlers };
}

/** Feeds the job's output to a transcript, which says when to stop it and how it ended. */
async function launch(policy: Policy, job: actions.Job, cwd?: string) {
  const env = { ...process.env, ...Object.fromEntries(job.environment) };
  const transcript = new policy.output.Transcript(job.format, job.limits, job.fixedModel, environmentOf(env));
  const child = spawn(job.command[0], job.command.slice(1), { cwd, env });
  await once(child, "spawn");
  const started = performance.now();
  const elapsed = () => BigInt(Math.round(performance.now() - started));
  // An agent may exit without reading its prompt.
  child.stdin.on("error", () => {}).end(job.prompt);
  child.stdout.on("data", (bytes) => transcript.feed("stdout", bytes));
  child.stderr.on("data", (bytes) => transcript.feed("stderr", bytes));

  let stop: types.Stop | undefined;
  const watcher = setInterval(() => {
    stop ??= transcript.watch(elapsed()).stop;
    if (stop) child.kill("SIGKILL");
  }, WATCH_EVERY_MS).unref();
  const ended = once(child, "close").then(([code, name]) => {
    clearInterval(watcher);
    const exit = { code: code ?? undefined, signal: constants.signals[name as NodeJS.Signals], stop };
    return { token: job.token, ending: transcript.finish({ ...exit, elapsedMs: elapsed() }, now()) };
  });
  return { child, ended };
}
