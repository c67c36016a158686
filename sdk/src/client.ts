// Calls the `review-budget` binary, which holds the files, the locks, git and the agents.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { COMPONENT_SHA256 } from "../generated/digest.js";
import { findBinary } from "./binary.ts";
import type * as json from "./json.ts";
import type * as options from "./options.ts";
import { flagsOf } from "./options.ts";
import type { History } from "./session.ts";

export interface ClientOptions {
  /** The default is `REVIEW_BUDGET_BIN`, then the npm package `review-budget` beside this one, then the PATH. */
  binary?: string;
  cwd?: string;
  /** The whole environment; the default is this process's. Its `REVIEW_BUDGET_ROLE` says who calls. */
  env?: Record<string, string | undefined>;
  /** The binary then stops its agents, records that, and reports `ABORTED`. */
  signal?: AbortSignal;
  /** Told each line of standard error. */
  onProgress?(line: string): void;
}

/** The binary refused a command, or failed. A rejection or a hold is no error, and comes as a plan. */
export class CommandError extends Error {
  override readonly name = "CommandError";
  readonly report: json.Failure;

  constructor(report: json.Failure) {
    super(report.message);
    this.report = report;
  }
}

export class Client {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions = {}) {
    this.#options = options;
  }

  run(options: options.Run = {}): Promise<json.Plan> {
    return this.#run(options);
  }

  /** Gives the plan if a run would launch nothing. */
  dryRun(options: options.Run = {}): Promise<json.Forecast | json.Plan> {
    return this.#run({ ...options, dryRun: true });
  }

  status(options: options.Status = {}): Promise<json.Plan> {
    return this.call(["status", ...flagsOf(options)]);
  }

  open(options: options.Open): Promise<json.Plan> {
    return this.call(["open", ...flagsOf(options)]);
  }

  dispatch({ task, ...options }: options.Dispatch): Promise<json.Plan> {
    return this.call(["dispatch", ...flagsOf({ ...options, taskFile: task ? "-" : undefined })], task);
  }

  resume(options: options.Resume): Promise<json.Plan> {
    return this.call(["resume", ...flagsOf(options)]);
  }

  findings(options: options.Findings = {}): Promise<json.Backlog> {
    return this.call(["findings", ...flagsOf(options)]);
  }

  /** Gives only `OK` if the branch has no plan. */
  dismiss(ids: string[], options: options.Dismiss): Promise<json.Plan | json.Ok> {
    return this.call(["dismiss", ...flagsOf(options), "--", ...ids]);
  }

  diff(options: options.Corrections = {}): Promise<json.Patches> {
    return this.call(["diff", ...flagsOf(options)]);
  }

  undo(options: options.Undo = {}): Promise<json.Plan> {
    return this.call(["undo", ...flagsOf(options)]);
  }

  /** The stored rows, for `runSession`. They hold the ids of holds, so keep them from models. */
  async history(options: Pick<options.Target, "plan"> = {}): Promise<History> {
    const stored = await this.call<json.Rows>(["log", "--rows", ...flagsOf(options)]);
    return {
      project: stored.project,
      plan: stored.plan,
      rows: Buffer.from(stored.rows),
      pipelineId: stored.pipeline_id ?? undefined,
      head: stored.head ?? undefined,
      split: stored.split.map(([gate, location]) => ({ gate, location })),
      fault: stored.fault ?? undefined,
    };
  }

  /** Any command that prints one object. `input` goes to standard input, where `ps` does not show it. */
  async call<Report = unknown>(args: string[], input?: string): Promise<Report> {
    const report = JSON.parse(String(await this.#output(["--json", ...args], input)));
    // A plan has a code too if one of its gates failed.
    if (report.code && !report.gates) throw new CommandError(report);
    return report;
  }

  /** Throws unless the binary holds this package's component, which then reads its rows as it does. */
  async requireSameComponent(): Promise<void> {
    const component = await this.#output(["generate", "component"]);
    const digest = createHash("sha256").update(component).digest("hex");
    if (digest === COMPONENT_SHA256) return;
    const name = String(await this.#output(["--version"])).trim();
    throw new Error(
      `${name} holds the component ${digest.slice(0, 12)}, and this package holds ${COMPONENT_SHA256.slice(0, 12)}; ` +
        "install both from one release",
    );
  }

  #run<Report>({ conversation, ...options }: options.Run & { dryRun?: boolean }): Promise<Report> {
    const flags = flagsOf({ ...options, conversation: conversation && "-" });
    return this.call(["run", ...flags], JSON.stringify(conversation));
  }

  async #output(args: string[], input?: string): Promise<Buffer> {
    const { cwd, env = process.env, binary = findBinary(env), signal, onProgress } = this.#options;
    signal?.throwIfAborted();
    const child = spawn(binary, args, { cwd, env });
    // Not spawn's own `signal`, which would not wait for the report.
    const stop = () => child.kill();
    signal?.addEventListener("abort", stop);
    try {
      await once(child, "spawn").catch((cause) => {
        const place = cwd ? ` in ${cwd}` : "";
        throw new Error(`cannot start ${binary}${place} (${cause.code}); install it, or set REVIEW_BUDGET_BIN`, {
          cause,
        });
      });
      // It may refuse before it reads, and then its report says why.
      child.stdin.on("error", () => {}).end(input);
      let lastLine = "";
      createInterface(child.stderr).on("line", (line) => {
        lastLine = line;
        onProgress?.(line);
      });
      const [output, [code, killedBy]] = await Promise.all([buffer(child.stdout), once(child, "close")]);
      if (output.length > 0) return output;
      const said = lastLine && `: ${lastLine}`;
      throw new Error(`${binary} ended with ${killedBy ?? `exit code ${code}`} and no report${said}`);
    } finally {
      signal?.removeEventListener("abort", stop);
    }
  }
}
