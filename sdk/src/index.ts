export type * from "../generated/wit.js";
export * from "./client.ts";
export type * as json from "./json.ts";
export * from "./loop.ts";
export type { Tool, ToolResult } from "./mcp.ts";
export type * as options from "./options.ts";
export * from "./policy.ts";
export type { ClientOptions } from "./process.ts";
export * from "./session.ts";
