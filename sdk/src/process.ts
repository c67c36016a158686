// One process of the `review-budget` binary, from its start to its report.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { findBinary } from "./binary.ts";

export interface ClientOptions {
  /** The default is `REVIEW_BUDGET_BIN`, then the npm package `review-budget` beside this one, then the PATH. */
  binary?: string;
  cwd?: string;
  /** The whole environment; the default is this process's. Its `REVIEW_BUDGET_ROLE` says who calls. */
  env?: Record<string, string | undefined>;
  /** The binary then stops its agents, records that, and reports `ABORTED`. */
  signal?: AbortSignal;
  /** Told each line of progress. */
  onProgress?(line: string): void;
}

type Child = ChildProcessWithoutNullStreams;

export interface Exchange<Report> {
  args: string[];
  /** Writes the input, and reads the output to its end. */
  talk(child: Child): Promise<Report | undefined>;
  /** Asks the process to abort, in a way that still lets it report. */
  stop(child: Child): void;
  /** For a command that may succeed and print nothing. */
  silence?: Report;
}

export async function runBinary<Report>(options: ClientOptions, exchange: Exchange<Report>): Promise<Report> {
  const { cwd, env = process.env, binary = findBinary(env), signal, onProgress } = options;
  signal?.throwIfAborted();
  const child = spawn(binary, exchange.args, { cwd, env });
  // Not spawn's own `signal`, which would not wait for the report.
  const stop = () => exchange.stop(child);
  signal?.addEventListener("abort", stop);
  try {
    await once(child, "spawn").catch((cause) => {
      const place = cwd ? ` in ${cwd}` : "";
      throw new Error(`cannot start ${binary}${place} (${cause.code}); install it, or set REVIEW_BUDGET_BIN`, {
        cause,
      });
    });
    // It may refuse before it reads, and then its report says why.
    child.stdin.on("error", () => {});
    let lastLine = "";
    createInterface(child.stderr).on("line", (line) => {
      lastLine = line;
      onProgress?.(line);
    });
    const [heard, [code, killedBy]] = await Promise.all([exchange.talk(child), once(child, "close")]);
    const report = heard ?? (code === 0 ? exchange.silence : undefined);
    if (report !== undefined) return report;
    const said = lastLine && `: ${lastLine}`;
    throw new Error(`${binary} ended with ${killedBy ?? `exit code ${code}`} and no report${said}`);
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}
