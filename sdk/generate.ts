// Writes all of the package that tsc does not: the transpiled component, its types and digest, and the licences.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const COMPONENT = "../host-harness/component/review-budget.wasm";

for (const folder of ["generated", "dist"]) rmSync(folder, { recursive: true, force: true });
const options = ["--name=policy", "--out-dir=generated", "--instantiation=async", "--quiet"];
execFileSync("jco", ["transpile", COMPONENT, ...options], { stdio: "inherit" });

// jco names an interface's types only in a component that instantiates itself.
const namespaces = readdirSync("generated/interfaces").map((file) => {
  const name = file.replace(/^review-budget-policy-|\.d\.ts$/g, "").replace(/-(.)/g, (_, next) => next.toUpperCase());
  return `export type * as ${name} from "./interfaces/${file.replace(".d.ts", ".js")}";\n`;
});
writeFileSync("generated/wit.d.ts", namespaces.join(""));

const digest = createHash("sha256").update(readFileSync(COMPONENT)).digest("hex");
writeFileSync("generated/digest.js", `export const COMPONENT_SHA256 = "${digest}";\n`);
writeFileSync("generated/digest.d.ts", "export const COMPONENT_SHA256: string;\n");

for (const licence of ["LICENSE-MIT", "LICENSE-APACHE"]) copyFileSync(`../${licence}`, licence);
