// Calls the `review-budget` binary, which holds the files, the locks, git and the agents.

import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { COMPONENT_SHA256 } from "../generated/digest.js";
import type * as json from "./json.ts";
import { callTool, listTools, type Tool, type ToolResult } from "./mcp.ts";
import type * as options from "./options.ts";
import { flagsOf } from "./options.ts";
import { type ClientOptions, runBinary } from "./process.ts";
import type { History } from "./session.ts";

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

  /** `status --all`. */
  overview(options: options.Overview = {}): Promise<json.Overview> {
    return this.call(["status", "--all", ...flagsOf(options)]);
  }

  /** Takes names or patterns. A branch that fails is among the `plans`, and throws nothing. */
  queue(branches: string[], options: options.Queue = {}): Promise<json.Queue> {
    return this.call(["queue", ...flagsOf(options), "--", ...branches]);
  }

  /** The journal so far. To watch a plan, ask again for what is `after` the last `sequence`. */
  async log(options: options.Log = {}): Promise<json.Event[]> {
    const output = await this.#output(["--json", "log", ...flagsOf(options)], undefined, Buffer.alloc(0));
    const lines = String(output).split("\n").filter(Boolean);
    const printed = lines.map((line): json.Event | json.Failure => JSON.parse(line));
    return printed.map((event) => {
      if ("status" in event) throw new CommandError(event);
      return event;
    });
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

  /** The tools to offer a model. */
  tools(): Promise<Tool[]> {
    return listTools(this.#options);
  }

  /** Has an agent's rights, whatever the environment says. A refusal is a result, for the model to read. */
  callTool(name: string, input: object = {}, conversation?: options.Conversation): Promise<ToolResult> {
    return callTool(this.#options, name, input, conversation);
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

  #output(args: string[], input?: string, silence?: Buffer): Promise<Buffer> {
    return runBinary(this.#options, {
      args,
      silence,
      stop: (child) => child.kill(),
      async talk({ stdin, stdout }) {
        stdin.end(input);
        const output = await buffer(stdout);
        return output.length > 0 ? output : undefined;
      },
    });
  }
}
