// Stands between review-budget and an agent CLI. It logs each launch, and can take one guard out of it.
//
//   node shim.mjs PROGRAM LOG GUARD ARGUMENT...
//
// GUARD is an index into GUARDS, or -1 for none.

import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync } from "node:fs";

import { GUARDS } from "./guards.mjs";
import { Launch } from "./launch.mjs";

const [program, log, guard, ...args] = process.argv.slice(2);
const launch = new Launch(args, { ...process.env }, readFileSync(0, "utf8"));
GUARDS[guard]?.remove(launch);
appendFileSync(log, `${JSON.stringify(launch.args)}\n`);

const { env, input } = launch;
const options = { env, input, encoding: "utf8", stdio: ["pipe", "pipe", "inherit"], maxBuffer: Infinity };
const { status, stdout } = spawnSync(program, launch.args, options);
process.stdout.write(launch.filter(stdout));
process.exitCode = status ?? 1;
