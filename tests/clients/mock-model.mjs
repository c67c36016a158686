// A scripted model on the loopback interface, for driving real agent CLIs.
// It speaks Anthropic's Messages API, OpenAI's two APIs and the Gemini API; a test sees none of them.
//
//   const model = await startMockModel(({ toolResults }) =>
//     toolResults.length === 0 ? { write: { path, content: "fixed\n" } } : { text: "Done." });

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { isAbsolute } from "node:path";
import { json } from "node:stream/consumers";

/**
 * @typedef {object} Request
 * @property {string} model
 * @property {string} [effort] How hard it is asked to think.
 * @property {string} text All system and user text, in order.
 * @property {object} headers
 * @property {string[]} tools The names of the tools on offer.
 * @property {{name: string, output: string, isError: boolean}[]} toolResults Oldest first.
 *   OpenAI's APIs have no error flag, so there `isError` is always false.
 *
 * @typedef {{text: string}
 *   | {write: {path: string, content: string}}
 *   | {tool: {name: string, input: object | string, namespace?: string}}
 *   | {error: {status: number, message?: string, type?: string, details?: object, headers?: object}}
 * } Reply
 *   A `write` takes an absolute path and yields exactly one tool result.
 *   A string `input` is for a free-form tool, such as Codex's `apply_patch`.
 *   `details` are further fields of the error object.
 */

/**
 * Starts the model. It shares the test's event loop, so run agents asynchronously.
 * If `respond` throws, the agent gets an HTTP 400 and `close` rethrows.
 *
 * @param {(request: Request) => Reply | Promise<Reply>} respond
 * @returns {Promise<{url: string, requests: Request[], close: () => Promise<void>}>}
 *   `requests` holds everything that `respond` was asked.
 */
export async function startMockModel(respond) {
  const requests = [];
  const failures = [];
  // The id of each read that only prepares a write, and that write.
  const writeAfter = new Map();

  async function replyTo({ toolResults, ...rest }) {
    const pending = writeAfter.get(toolResults.at(-1)?.id);
    if (pending) return toolCall(pending);

    const request = {
      ...rest,
      toolResults: toolResults.filter(({ id }) => !writeAfter.has(id)).map(({ id: _id, ...result }) => result),
    };
    requests.push(request);
    const reply = await respond(request);
    if (reply?.tool) return toolCall(reply.tool);
    if (reply?.write) {
      const { read, write } = planWrite(reply.write, request.tools);
      const first = toolCall(read ?? write);
      if (read) writeAfter.set(first.call.id, write);
      return first;
    }
    if (reply?.error || typeof reply?.text === "string") return reply;
    throw new Error(`not a reply: ${JSON.stringify(reply)}`);
  }

  const server = createServer(async (req, res) => {
    const [path] = req.url.split("?");
    const api = req.method === "POST" && APIS.find((api) => api.path.test(path));
    if (!api) return sendError(res, { status: 404 });
    try {
      const body = await json(req);
      const reply = await replyTo({ ...api.read(body, path), headers: req.headers });
      if (reply.error) sendError(res, reply.error);
      else api.send(res, body, reply, path);
    } catch (error) {
      // An agent that was killed mid-request is not the script's failure.
      if (error.code !== "ECONNRESET") failures.push(error);
      sendError(res, { status: 400, message: `mock model: ${error.message}` });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
      if (failures.length > 0) throw failures[0];
    },
  };
}

/** The calls that write a file, in the dialect of the CLI that offers `tools`. */
function planWrite({ path, content }, tools) {
  if (!isAbsolute(path)) throw new Error(`a write needs an absolute path, not ${path}`);
  // Going by the read tool as well lets a test attempt a write that a reviewer was not offered.
  const offers = (...names) => names.some((name) => tools.includes(name));
  if (offers("Write", "Read")) {
    // Claude Code wants an existing file read before it is overwritten.
    return {
      read: { name: "Read", input: { file_path: path } },
      write: { name: "Write", input: { file_path: path, content } },
    };
  }
  if (offers("apply_patch")) {
    if (!content.endsWith("\n")) throw new Error("apply_patch only writes whole lines");
    // "Add File" also replaces a file that exists.
    const lines = content
      .slice(0, -1)
      .split("\n")
      .map((line) => `+${line}`);
    const patch = ["*** Begin Patch", `*** Add File: ${path}`, ...lines, "*** End Patch"];
    return { write: { name: "apply_patch", input: patch.join("\n") } };
  }
  if (offers("write_file", "read_file")) {
    // Qwen Code, which has `edit` where Gemini CLI has `replace`, wants a read first too.
    const read = offers("edit") ? { name: "read_file", input: { file_path: path } } : undefined;
    return { read, write: { name: "write_file", input: { file_path: path, content } } };
  }
  // Copilot cannot overwrite a file, only edit it.
  if (offers("view")) {
    return { write: { name: "edit", input: { path, old_str: readFileSync(path, "utf8"), new_str: content } } };
  }
  // opencode and Pi share the names of their file tools, but only opencode has `glob`.
  if (offers("glob")) return { write: { name: "write", input: { filePath: path, content } } };
  if (offers("write", "read")) return { write: { name: "write", input: { path, content } } };
  throw new Error(`no known way to write a file with these tools: ${tools.join(", ")}`);
}

const anthropic = {
  path: /^\/v1\/messages$/,

  read({ model, system, messages, output_config, tools = [] }) {
    const blocks = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    const said = messages.filter(({ role }) => role !== "assistant").map(({ content }) => content);
    return {
      model,
      effort: output_config?.effort,
      text: [system, ...said].map(textOf).filter(Boolean).join("\n"),
      tools: tools.map(({ name }) => name),
      toolResults: blocks
        .filter(({ type }) => type === "tool_result")
        .map((result) => ({
          id: result.tool_use_id,
          name: blocks.find(({ id }) => id === result.tool_use_id)?.name,
          output: textOf(result.content),
          isError: result.is_error === true,
        })),
    };
  },

  send(res, { model, stream }, { text, call }) {
    const block = call ? { type: "tool_use", ...call } : { type: "text", text };
    const stop = { stop_reason: call ? "tool_use" : "end_turn", stop_sequence: null };
    const message = { id: newId("msg"), type: "message", role: "assistant", model, usage: USAGE };
    if (!stream) return sendJson(res, 200, { ...message, content: [block], ...stop });

    const empty = call ? { ...block, input: {} } : { ...block, text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
      : { type: "text_delta", text };
    sendEvents(res, [
      { type: "message_start", message: { ...message, content: [], stop_reason: null } },
      { type: "content_block_start", index: 0, content_block: empty },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: stop, usage: USAGE },
      { type: "message_stop" },
    ]);
  },
};

const openai = {
  path: /^\/v1\/responses$/,

  read({ model, instructions, input, reasoning, tools = [] }) {
    const said = input.filter(({ role }) => role && role !== "assistant").map(({ content }) => content);
    return {
      model,
      effort: reasoning?.effort,
      text: [instructions, ...said].map(textOf).filter(Boolean).join("\n"),
      tools: tools.map(({ name, type }) => name ?? type),
      toolResults: input
        .filter(({ type }) => type?.endsWith("_call_output"))
        .map((result) => ({
          id: result.call_id,
          name: input.find((item) => item.call_id === result.call_id)?.name,
          output: textOf(result.output),
          isError: false,
        })),
    };
  },

  send(res, { model }, { text, call }) {
    const item = { id: newId("item"), status: "completed", ...outputItem(text, call) };
    const response = { id: newId("resp"), object: "response", model };
    const usage = {
      ...USAGE,
      output_tokens_details: { reasoning_tokens: THINKING_TOKENS },
      total_tokens: TOTAL_TOKENS,
    };
    sendEvents(res, [
      { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
      { type: "response.output_item.done", output_index: 0, item },
      { type: "response.completed", response: { ...response, status: "completed", output: [item], usage } },
    ]);
  },
};

function outputItem(text, call) {
  if (!call) return { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  const { id, name, namespace, input } = call;
  return typeof input === "string"
    ? { type: "custom_tool_call", call_id: id, name, input }
    : { type: "function_call", call_id: id, name, namespace, arguments: JSON.stringify(input) };
}

const chat = {
  path: /^\/v1\/chat\/completions$/,

  read({ model, messages, reasoning_effort, reasoning, tools = [] }) {
    const said = messages.filter(({ role }) => role !== "assistant" && role !== "tool");
    const calls = messages.flatMap(({ tool_calls }) => tool_calls ?? []);
    return {
      model,
      effort: reasoning_effort ?? reasoning?.effort,
      text: said.map(({ content }) => textOf(content)).join("\n"),
      tools: tools.map((tool) => tool[tool.type].name),
      toolResults: messages
        .filter(({ role }) => role === "tool")
        .map((result) => ({
          id: result.tool_call_id,
          name: calls.find(({ id }) => id === result.tool_call_id)?.function?.name,
          output: textOf(result.content),
          isError: false,
        })),
    };
  },

  send(res, { model, stream }, { text, call }) {
    const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const calls = call && [{ index: 0, id: call.id, type: "function", function: called }];
    const message = { role: "assistant", content: text ?? null, tool_calls: calls };
    const choice = { index: 0, [stream ? "delta" : "message"]: message, finish_reason: call ? "tool_calls" : "stop" };
    const usage = {
      prompt_tokens: USAGE.input_tokens,
      completion_tokens: USAGE.output_tokens,
      completion_tokens_details: { reasoning_tokens: THINKING_TOKENS },
      total_tokens: TOTAL_TOKENS,
    };
    const object = stream ? "chat.completion.chunk" : "chat.completion";
    const response = { id: newId("chat"), object, created: 0, model, choices: [choice], usage };
    if (!stream) return sendJson(res, 200, response);
    res.writeHead(200, { "content-type": "text/event-stream" });
    res.end(`data: ${JSON.stringify(response)}\n\ndata: [DONE]\n\n`);
  },
};

const gemini = {
  path: /^\/v1beta\/models\/[^:]+:(streamG|g)enerateContent$/,

  read({ systemInstruction, contents, tools = [] }, path) {
    const said = [systemInstruction, ...contents.filter(({ role }) => role !== "model")];
    const parts = said.flatMap((content) => content?.parts ?? []);
    return {
      model: path.match(/models\/([^:]+)/)[1],
      text: textOf(parts),
      tools: tools.flatMap(({ functionDeclarations = [] }) => functionDeclarations.map(({ name }) => name)),
      toolResults: parts
        .flatMap(({ functionResponse }) => functionResponse ?? [])
        .map(({ id, name, response }) => ({
          id,
          name,
          output: response.output ?? response.error,
          isError: "error" in response,
        })),
    };
  },

  send(res, _body, { text, call }, path) {
    const part = call ? { functionCall: { id: call.id, name: call.name, args: call.input } } : { text };
    const response = {
      candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
      // Unlike the others, this API leaves thinking out of the output.
      usageMetadata: {
        promptTokenCount: USAGE.input_tokens,
        candidatesTokenCount: USAGE.output_tokens - THINKING_TOKENS,
        thoughtsTokenCount: THINKING_TOKENS,
        totalTokenCount: TOTAL_TOKENS,
      },
    };
    if (!path.includes(":stream")) return sendJson(res, 200, response);
    res.writeHead(200, { "content-type": "text/event-stream" });
    res.end(`data: ${JSON.stringify(response)}\n\n`);
  },
};

const APIS = [anthropic, openai, chat, gemini];

/** What each reply costs. The output includes `THINKING_TOKENS`. */
export const USAGE = { input_tokens: 100, output_tokens: 20 };
const THINKING_TOKENS = 7;
const TOTAL_TOKENS = USAGE.input_tokens + USAGE.output_tokens;

const ERROR_TYPES = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const newId = (prefix) => `${prefix}_${randomUUID().replaceAll("-", "")}`;

const toolCall = (tool) => ({ call: { id: newId("call"), ...tool } });

/** Every API gives content as a string or as a list of parts, some of them text. */
function textOf(content) {
  if (typeof content === "string") return content;
  return (content ?? []).flatMap(({ text }) => text ?? []).join("\n");
}

/** One body suits every API: each client ignores the fields of the others. */
function sendError(res, { status, type = ERROR_TYPES[status] ?? "api_error", message = type, details, headers }) {
  sendJson(res, status, { type: "error", error: { type, message, ...details } }, headers);
}

function sendJson(res, status, body, headers) {
  res.writeHead(status, { "content-type": "application/json", ...headers });
  res.end(JSON.stringify(body));
}

function sendEvents(res, events) {
  res.writeHead(200, { "content-type": "text/event-stream" });
  res.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}
