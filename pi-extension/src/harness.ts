// Calls the `review-budget` binary, which does all that writes or launches.

import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { COMPONENT_SHA256 } from "../generated/digest.js";
import { type Caller, environmentOf } from "./role.ts";

const PROGRAM = "review-budget";
const COMPONENT_BYTES_MAX = 16 << 20;

export interface Hold {
  /** Only a person's call gets it. */
  id: string | null;
  kind: string;
  gate: string | null;
  step: string | null;
  reason: string;
  reset_at: string | null;
  paths: string[];
}

/** What `--json` prints, as far as the extension reads it. */
export interface Report {
  status: string;
  plan?: string;
  mergeable?: boolean;
  gates?: Record<string, unknown>[];
  hold?: Hold | null;
  findings?: Record<string, unknown>[];
  left_out?: { path: string; reason: string }[];
  notes?: string[];
  code?: string;
  message?: string;
  hint?: string;
}

export class Harness {
  readonly #folder: string;
  readonly #signal?: AbortSignal;
  readonly #onProgress: (line: string) => void;

  constructor(folder: string, signal: AbortSignal | undefined, onProgress: (line: string) => void) {
    this.#folder = folder;
    this.#signal = signal;
    this.#onProgress = onProgress;
  }

  async call(caller: Caller, ...args: string[]): Promise<Report> {
    await requireMatchingHarness();
    this.#signal?.throwIfAborted();
    const child = spawn(PROGRAM, ["--json", ...args], {
      cwd: this.#folder,
      env: environmentOf(caller),
      stdio: ["ignore", "pipe", "pipe"],
    });
    // On SIGTERM the harness stops its agents, records that, and still reports.
    const stop = () => child.kill();
    this.#signal?.addEventListener("abort", stop);
    createInterface(child.stderr).on("line", this.#onProgress);
    try {
      const [output, [code, signal]] = await Promise.all([text(child.stdout), once(child, "close")]);
      if (!output) throw new Error(`${PROGRAM} ended with ${signal ?? `exit code ${code}`} and no report`);
      return JSON.parse(output);
    } finally {
      this.#signal?.removeEventListener("abort", stop);
    }
  }
}

/** Checked before each call, since the binary can be updated while Pi runs. */
export async function requireMatchingHarness(): Promise<void> {
  const ask = async (...args: string[]) =>
    (await promisify(execFile)(PROGRAM, args, { encoding: "buffer", maxBuffer: COMPONENT_BYTES_MAX })).stdout;
  const component = await ask("generate", "component").catch((error) => {
    throw error.code === "ENOENT" ? new Error(`${PROGRAM} is not on the PATH; install it, then restart Pi`) : error;
  });
  const digest = createHash("sha256").update(component).digest("hex");
  if (digest === COMPONENT_SHA256) return;
  const name = String(await ask("--version")).trim();
  throw new Error(
    `${name} holds the component ${digest.slice(0, 12)}, and this extension holds ${COMPONENT_SHA256.slice(0, 12)}; ` +
      "install both from one release, then restart Pi",
  );
}
