// The `review-budget` binary, which does all that writes or launches, called as the model or as the person.

import { Client, type ClientOptions, CommandError, type json, type options, type ToolResult } from "@review-budget/sdk";
import { type Caller, environmentFor } from "./role.ts";

/** Only `diff` gives a patch. */
export type Edits = json.Edits & { patch?: string | null };

/** A plan or a failure. Both are drawn. */
export interface Report extends Partial<Omit<json.Plan, "status">> {
  status: string;
  edits?: Edits[];
  /** The extension's own: the person was asked, and said no. */
  declined?: boolean;
}

/** The project's archive and ledger, or a failure. */
export interface Filed extends Partial<json.Problem> {
  status: string;
  findings?: json.Item[];
}

export class Harness {
  readonly #options: ClientOptions;

  constructor(cwd: string, signal?: AbortSignal, onProgress?: (line: string) => void) {
    this.#options = { cwd, signal, onProgress };
  }

  /** The binary is checked each time, since it can be updated while Pi runs. */
  async client(caller: Caller): Promise<Client> {
    const client = new Client({ ...this.#options, env: environmentFor(caller) });
    await client.requireSameComponent();
    return client;
  }

  as(caller: Caller, call: (client: Client) => Promise<Report>): Promise<Report> {
    return this.client(caller).then(call).catch(failureOf);
  }

  status(): Promise<Report> {
    return this.as("agent", (client) => client.status());
  }

  async callTool(name: string, input: object, conversation?: options.Conversation): Promise<ToolResult> {
    return (await this.client("agent")).callTool(name, input, conversation);
  }
}

function failureOf(error: unknown): json.Failure {
  if (error instanceof CommandError) return error.report;
  throw error;
}
