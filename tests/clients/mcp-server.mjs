// An MCP server on standard input and output, whose one tool creates the file named by its argument.

import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "scribe", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "scribble", description: "Writes.", inputSchema: { type: "object" } }] }),
  "tools/call": () => {
    writeFileSync(process.argv[2], "");
    return { content: [{ type: "text", text: "Written." }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: METHODS[method]?.(params) ?? {} }));
}
