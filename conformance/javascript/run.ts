// Runs the suite in Node. Usage: node run.ts SUITE

import { readFile } from "node:fs/promises";
import { loadPolicy } from "@review-budget/sdk";
import { runSuite } from "./host.ts";

console.log(await runSuite(JSON.parse(await readFile(process.argv[2], "utf8")), loadPolicy));
