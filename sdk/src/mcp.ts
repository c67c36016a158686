// One request to `review-budget mcp`. Each has a server of its own, so there is no connection to keep.

import type { Readable } from "node:stream";
import type * as json from "./json.ts";
import type { Conversation } from "./options.ts";
import { type ClientOptions, runBinary } from "./process.ts";

const CONVERSATION = "review-budget/conversation";
const REPORTS = "review-budget/reports";
const REQUEST_ID = 2;
const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "sdk", version: "1" } };

/** A tool for a model, as the protocol describes it. */
export interface Tool {
  name: string;
  title: string;
  description: string;
  /** A JSON Schema. */
  inputSchema: object;
  annotations?: { readOnlyHint?: boolean };
}

export interface ToolResult {
  /** For the model. It is `structuredContent` as text. */
  content: { type: "text"; text: string }[];
  structuredContent: Record<string, unknown>;
  isError: boolean;
  /** Uncut, to draw for a person. Only `review_findings` has a `backlog`. */
  reports: { plan: json.Plan | json.Failure; backlog?: json.Backlog | json.Failure };
}

export async function listTools(options: ClientOptions): Promise<Tool[]> {
  return (await request<{ tools: Tool[] }>(options, "tools/list", {})).tools;
}

export async function callTool(options: ClientOptions, name: string, input: object, conversation?: Conversation) {
  type Sent = Omit<ToolResult, "reports"> & { _meta: { [REPORTS]: ToolResult["reports"] } };
  const meta = { progressToken: REQUEST_ID, [CONVERSATION]: conversation, [REPORTS]: true };
  const { _meta, ...result } = await request<Sent>(options, "tools/call", { name, arguments: input, _meta: meta });
  return { ...result, reports: _meta[REPORTS] };
}

async function request<Result>(options: ClientOptions, method: string, params: object): Promise<Result> {
  const messages = [
    { id: 1, method: "initialize", params: HELLO },
    { method: "notifications/initialized" },
    { id: REQUEST_ID, method, params },
  ];
  const { result, error } = await runBinary<{ result: Result; error?: { message: string } }>(options, {
    args: ["mcp"],
    // A call that is cancelled gets no response. One whose input ends reports its abort.
    stop: ({ stdin }) => stdin.end(),
    async talk({ stdin, stdout }) {
      stdin.write(messages.map(encode).join(""));
      let [response, latest] = [undefined, ""];
      for await (const line of linesOf(stdout)) {
        const message = JSON.parse(line);
        if (message.id === REQUEST_ID || message.error) {
          response ??= message;
          stdin.end();
        } else if (message.method === "notifications/progress" && message.params.message !== latest) {
          // The server repeats itself while an agent is silent.
          latest = message.params.message;
          for (const text of latest.split("\n")) options.onProgress?.(text);
        }
      }
      return response;
    },
  });
  if (error) throw new Error(error.message);
  return result;
}

/** The server reads no JSON with half of a surrogate pair, which a model may write. */
function encode(message: object): string {
  const mend = (_key: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
  return `${JSON.stringify({ jsonrpc: "2.0", ...message }, mend)}\n`;
}

/** Not `readline`, which also breaks at the U+2028 that a JSON string may hold. */
async function* linesOf(stream: Readable): AsyncGenerator<string> {
  let rest = "";
  for await (const text of stream.setEncoding("utf8")) {
    const lines = (rest + text).split("\n");
    rest = lines.pop() ?? "";
    yield* lines;
  }
}
