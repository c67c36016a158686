import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Client } from "@review-budget/sdk";
import { createProject } from "./project.ts";

test("a tool is given the conversation, and odd characters cross both ways", async (t) => {
  const finding = '{ severity = "High", title = "Total", detail = "gross\\u2028net" }';
  const { client, agentLog } = createProject(t, `[[rule]]\ndo = "reject"\nfindings = [${finding}]\n`);
  const [{ name }] = await client.tools();
  const { content, reports } = await client.callTool(name, {}, { words: "Add up \ud83d the totals" });

  assert.match(readFileSync(agentLog, "utf8"), /Add up \ufffd the totals/);
  assert.match(JSON.parse(content[0].text).hint, /review_run/);
  assert("findings" in reports.plan);
  assert.match(reports.plan.findings[0].detail, /^gross.net$/s);
});

test("a model's mistake is a result, and a tool that is not there is thrown", async (t) => {
  const { client } = createProject(t, "");
  const { isError, structuredContent } = await client.callTool("review_run", { plan: "7" });
  assert.deepEqual([isError, structuredContent.code], [true, "REVIEW_USAGE_INVALID"]);
  await assert.rejects(client.callTool("resume"), /there is no tool `resume`/);
});

test("an abort stops a tool's reviewer, and still gives the result", async (t) => {
  const { options } = createProject(t, '[[rule]]\ndo = "hang"\n');
  const stopper = new AbortController();
  const onProgress = (line: string) => line.includes("started as reviewer") && stopper.abort();
  const { reports } = await new Client({ ...options, signal: stopper.signal, onProgress }).callTool("review_run");
  assert.equal(reports.plan.status, "ABORTED");
});
