// Plays the scenarios, and writes their calls and the component's answers. Usage: node record.ts SUITE

import { writeFile } from "node:fs/promises";
import { abridge, type Call, Host, type Json } from "./host.ts";
import { load } from "./load.ts";
import { scenarios } from "./scenarios.js";

const cases = [];
const uncalled = new Set(new Host(await load()).callNames());
for (const [name, play] of Object.entries(scenarios)) {
  const host = new Host(await load());
  const calls: Call[] = [];
  play((call: string, ...args: Json[]) => {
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
