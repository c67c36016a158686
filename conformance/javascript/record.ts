// Plays the scenarios, and writes their calls and the component's answers. Usage: node record.ts SUITE

import { writeFile } from "node:fs/promises";
import { loadPolicy } from "@review-budget/sdk";
import { abridge, type Call, Host, type Json } from "./host.ts";
import { scenarios } from "./scenarios.js";
import { workspaceScenarios } from "./workspace-scenarios.js";

const cases = [];
const uncalled = new Set(new Host(await loadPolicy()).callNames());
for (const [name, play] of Object.entries({ ...scenarios, ...workspaceScenarios })) {
  const host = new Host(await loadPolicy());
  const calls: Call[] = [];
  await play((call: string, ...args: Json[]) => {
    const answer = host.call(call, args);
    uncalled.delete(call);
    calls.push(structuredClone({ call, args, answer }));
    return answer;
  });
  const line = async ({ call, args, answer }: Call) =>
    `  ${JSON.stringify({ call, args, answer: (await abridge(answer ?? null)) ?? undefined })}`;
  const lines = await Promise.all(calls.map(line));
  cases.push(`{"name": ${JSON.stringify(name)}, "calls": [\n${lines.join(",\n")}\n]}`);
}
if (uncalled.size > 0) throw new Error(`no scenario calls ${[...uncalled].join(", ")}`);
await writeFile(process.argv[2], `[\n${cases.join(",\n")}\n]\n`);
