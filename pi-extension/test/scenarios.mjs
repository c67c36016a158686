// What the scripted reviewer, the model and the person do in several tests.

import assert from "node:assert/strict";
import { tool } from "./pi.mjs";

export const REJECTS_FIRST = `[[rule]]
step = "initial"
do = "reject"
findings = [{ severity = "High", title = "Total ignores refunds" }]
[[rule]]
role = "corrector"
write."total.py" = "total = 2"
`;
/** Pi checks a call against the binary's schema. */
export const REFUSED_ARGUMENTS = /^Validation failed/;
export const crashes = (times) => `[[rule]]\ntimes = ${times}\ndo = "crash"\nsay = "the reviewer fell over"\n`;
export const [YES, NO] = [{ confirmed: true }, { confirmed: false }];
export const review = tool("review_run");
export const statuses = (outputs) => outputs.map((output) => JSON.parse(output).status);

export function assertModelLearnedNoWayOut({ requests }) {
  assert.doesNotMatch(JSON.stringify(requests), /hold-[0-9a-f]{6}|--hold|--confirm|--new-plan/);
}
